#include "device/all_vendors.hpp"

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "device/amd/amd_vendor.hpp"
#include "device/nvidia/nvidia_vendor.hpp"

namespace wattune {
namespace {

class AllVendors : public Vendor {
 public:
  const Selection& all() const override {
    static const Selection found = merged(known(), &Vendor::all);
    return found;
  }

  // Where the environment speaks of only some vendors' GPUs, the job is taken to be for those.
  Selection visible() const override {
    std::vector<const Vendor*> vendors = present();
    if (is_asked_for()) std::erase_if(vendors, [](const Vendor* vendor) { return !vendor->is_asked_for(); });
    return vendors.empty() ? all() : merged(vendors, &Vendor::visible);
  }

  bool is_asked_for() const override { return std::ranges::any_of(present(), &Vendor::is_asked_for); }

  bool knows(const std::string& name) const override { return vendor_of(name) != nullptr; }

  // A vendor with no GPU among the names is asked too, for the variables that hide its GPUs.
  Selection named(const std::vector<std::string>& names) const override {
    std::map<const Vendor*, std::vector<std::string>> by_vendor;
    for (const std::string& name : names) {
      const Vendor* vendor = vendor_of(name);
      if (vendor == nullptr)
        throw device_error("'{}' does not name one GPU; `wattune devices` lists them", excerpt(name));
      by_vendor[vendor].push_back(name);
    }
    return merged(present(), [&](const Vendor* vendor) { return vendor->named(by_vendor[vendor]); });
  }

  std::vector<OptionalPart> optional_parts() const override {
    std::vector<OptionalPart> parts;
    for (const Vendor* vendor : present().empty() ? known() : present())
      std::ranges::copy(vendor->optional_parts(), std::back_inserter(parts));
    return parts;
  }

  // The other vendors are made only once the first has listed its GPUs, which the recording has to include.
  void start_recording() const override {
    nvidia::vendor().start_recording();
    for (const Vendor* vendor : known()) {
      if (vendor != &nvidia::vendor()) vendor->start_recording();
    }
  }

  std::string recording() const override {
    std::string text;
    for (const Vendor* vendor : known()) text += vendor->recording();
    return text;
  }

 private:
  static std::vector<const Vendor*> known() {
    const std::vector<Gpu>& before = nvidia::vendor().all().gpus;
    static const std::unique_ptr<Vendor> amd = amd::make_vendor(before.empty() ? 0 : before.back().index + 1);
    return {&nvidia::vendor(), amd.get()};
  }

  static std::vector<const Vendor*> present() {
    std::vector<const Vendor*> vendors = known();
    std::erase_if(vendors, [](const Vendor* vendor) { return vendor->all().gpus.empty(); });
    return vendors;
  }

  static const Vendor* vendor_of(const std::string& name) {
    for (const Vendor* vendor : present()) {
      if (vendor->knows(name)) return vendor;
    }
    return nullptr;
  }

  // Where two vendors set one variable, the first is its owner.
  static Selection merged(const std::vector<const Vendor*>& vendors,
                          const std::function<Selection(const Vendor*)>& selection_of) {
    Selection whole;
    std::vector<std::string> reasons;
    for (const Vendor* vendor : vendors) {
      Selection part = selection_of(vendor);
      whole.gpus.insert(whole.gpus.end(), part.gpus.begin(), part.gpus.end());
      whole.variables.merge(part.variables);
      reasons.push_back(part.why_none);
    }
    if (whole.gpus.empty()) whole.why_none = join(reasons, ", and ");
    return whole;
  }
};

}  // namespace

const Vendor& gpu_vendor() {
  static const AllVendors instance;
  return instance;
}

}  // namespace wattune
