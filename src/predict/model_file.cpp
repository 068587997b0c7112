#include "predict/model_file.hpp"

#include "os/files.hpp"
#include "predict/gpu_spec_file.hpp"
#include "text/json_size.hpp"
#include "text/json_stream.hpp"

namespace wattune {
namespace {

// Version 1 also holds boosted trees.
constexpr int kModelVersion = 2;
constexpr const char* kModelMark = "wattune_model";

}  // namespace

void write_model(const std::string& path, const ModelFile& file) {
  Json json{
      {kModelMark, kModelVersion}, {"device", file.device}, {"gpu_spec", file.gpu ? gpu_spec_json(*file.gpu) : Json()}};
  json.update(file.model.to_json());
  write_file(path, json_text(json) + "\n");
}

ModelFile read_model(const std::string& path) {
  TextInput input(path);
  const auto check_header = [&](const Json& header) {
    if (!header.contains(kModelMark)) throw bad_input("{} is not a model; `wattune fit` writes one", path);
    if (header[kModelMark] != 1 && header[kModelMark] != kModelVersion)
      throw bad_input("{} is from a newer Wattune; upgrade, or fit it again", path);
  };
  if (!looks_like_json(input)) check_header({});
  Json examples = Json::array();
  HeldValues held;
  Json json = stream_json(input, {"examples"}, [&](const Json& header, const auto&, const auto&, Json example) {
    check_header(header);
    held.add(values_in_json(example), input.name());
    examples.push_back(std::move(example));
  });
  check_header(json);
  json["examples"] = std::move(examples);
  if (!json["device"].is_string()) throw bad_input("{} is damaged: it lacks its device", path);
  const auto gpu = json["gpu_spec"].is_null() ? std::nullopt : std::optional(gpu_spec_from(json["gpu_spec"], path));
  return {json["device"], gpu, LearnedModel::from_json(json)};
}

}  // namespace wattune
