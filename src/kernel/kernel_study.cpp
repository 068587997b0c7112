#include "kernel/kernel_study.hpp"

#include <re2/re2.h>

#include <filesystem>
#include <fstream>

#include "results/tuners/shared_fields.hpp"
#include "space/expression.hpp"
#include "text/digest.hpp"

namespace wattune {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestSourceBytes = 16U << 20;

std::string read_source(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || !fs::is_regular_file(path)) throw bad_input("cannot read the file {}", path.string());
  if (fs::file_size(path) > kLargestSourceBytes)
    throw bad_input("{} is larger than the limit of 16 MiB", path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

void digest_source(Digest& digest, const fs::path& path, const std::vector<fs::path>& folders,
                   std::set<fs::path>& seen) {
  static const RE2 kInclude(R"re(#\s*include\s*["<]([^">\n]+))re");
  if (!fs::is_regular_file(path) || !seen.insert(fs::canonical(path)).second) return;
  const std::string source = read_source(path);
  digest.add(source);
  re2::StringPiece rest(source);
  for (std::string name; RE2::FindAndConsume(&rest, kInclude, &name);) {
    digest_source(digest, path.parent_path() / name, folders, seen);
    for (const fs::path& folder : folders) digest_source(digest, folder / name, folders, seen);
  }
}

std::uint32_t digest_of_kernel(const Json& tables, const KernelSpec& spec, const fs::path& source) {
  Digest digest;
  for (const char* table : {"kernel", "reference", "constants", "arguments"}) digest.add(json_text(tables[table]));
  std::vector<fs::path> folders{spec.folder};
  for (const std::string& option : spec.options) {
    if (option.starts_with("-I")) folders.push_back(folders[0] / trim(std::string_view(option).substr(2)));
  }
  std::set<fs::path> seen;
  digest_source(digest, source, folders, seen);
  for (const KernelArgument& argument : spec.arguments) {
    for (const std::string& file : {argument.file, argument.expected_file}) {
      if (!file.empty()) digest.add(fmt::format("{}", fs::last_write_time(file).time_since_epoch().count()));
    }
  }
  return digest.value();
}

// A number or a text.
std::string checked_expression(const Json& written) {
  std::string text = written.is_string() ? written.get<std::string>() : json_text(written);
  const Expression must_parse(text);
  return text;
}

KernelEntry entry_in(Fields& fields, Language language) {
  KernelEntry entry{fields.require<std::string>("name")};
  for (const Json& size : fields.require<Json>("global")) entry.global.push_back(checked_expression(size));
  for (const Json& size : fields.get<Json>("local").value_or(Json())) entry.local.push_back(checked_expression(size));
  if (entry.global.empty() || entry.global.size() > 3) throw fields.error("global", "it needs one to three sizes");
  if (entry.local.size() != entry.global.size() && (language == Language::cuda || !entry.local.empty())) {
    throw fields.error("local", "it needs as many sizes as global");
  }
  return entry;
}

KernelArgument argument_in(Fields fields, std::size_t number, const fs::path& folder) {
  KernelArgument argument{fields.get<std::string>("name").value_or(fmt::format("argument {}", number)),
                          kElementTypeNames.parse(fields.require<std::string>("type"))};
  const auto file_in = [&](const char* field) {
    const auto name = fields.get<std::string>(field);
    if (name && !fs::is_regular_file(folder / *name)) throw fields.error(field, "there is no such file");
    return name ? (folder / *name).string() : "";
  };
  if (const Json* value = fields.find("value")) {
    argument.value = checked_expression(*value);
  } else {
    argument.size = checked_expression(fields.require<Json>("size"));
    const double fill = fields.get<double>("fill").value_or(0);
    std::tie(argument.low, argument.high) =
        fields.get<std::pair<double, double>>("random").value_or(std::pair(fill, fill));
    if (argument.low > argument.high) throw fields.error("random", "the lower end comes first");
    argument.file = file_in("file");
    argument.expected_file = file_in("expected");
    argument.output = fields.get<bool>("output").value_or(false) || !argument.expected_file.empty();
  }
  fields.refuse_unread();
  return argument;
}

}  // namespace

Json kernel_tables_in(Fields& study, const std::string& study_path) {
  if (study.find("kernel") == nullptr) return {};
  Json tables{{"study", fs::absolute(study_path)}};
  for (const char* table : {"kernel", "reference", "constants", "arguments"})
    tables[table] = study.get<Json>(table).value_or(Json());
  return tables;
}

KernelSpec kernel_spec_from(const Json& tables) {
  const std::string study = tables.at("study");
  const fs::path folder = fs::path(study).parent_path();
  Fields kernel(tables["kernel"], study + ", [kernel]");
  const fs::path source = folder / kernel.require<std::string>("source");
  KernelSpec spec{kLanguageNames.parse(
                      kernel.get<std::string>("language").value_or(source.extension() == ".cu" ? "cuda" : "opencl")),
                  read_source(source), source.parent_path(),
                  kernel.get<std::vector<std::string>>("options").value_or(std::vector<std::string>{}),
                  kernel.get<std::string>("device").value_or("")};
  spec.entry = entry_in(kernel, spec.language);
  spec.tolerance = kernel.get<double>("tolerance").value_or(spec.tolerance);
  kernel.refuse_unread();
  if (!tables["reference"].is_null()) {
    Fields reference(tables["reference"], study + ", [reference]");
    spec.reference = entry_in(reference, spec.language);
    reference.refuse_unread();
  }
  Json sizes = Json::array();
  for (const auto& [name, value] : tables["constants"].items()) {
    if (!value.is_number() || !tables["constants"].is_object())
      throw bad_input("{}, [constants]: {} must be a number", study, excerpt(name));
    spec.constants[name] = value.get<double>();
    sizes.push_back(value);
  }
  for (const Json& argument : tables["arguments"]) {
    const std::size_t number = spec.arguments.size() + 1;
    spec.arguments.push_back(argument_in({argument, fmt::format("{}, argument {}", study, number)}, number, folder));
    if (spec.arguments.back().output && !spec.reference && spec.arguments.back().expected_file.empty()) {
      throw bad_input("{}: argument {} needs an `expected` file, or the study a [reference] kernel", study, number);
    }
  }
  if (std::ranges::none_of(spec.arguments, &KernelArgument::output))
    throw bad_input("{}: no argument has output = true, so nothing could be checked", study);
  spec.workload = sized_workload(spec.entry.name, sizes);
  spec.digest = digest_of_kernel(tables, spec, source);
  return spec;
}

}  // namespace wattune
