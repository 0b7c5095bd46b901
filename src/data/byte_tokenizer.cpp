#include "data/byte_tokenizer.h"

#include <nlohmann/json.hpp>

#include "storage/json_file.h"

namespace vitrail {
namespace {

/// Byte-level vocabularies spell a printable Latin-1 byte as itself, and number the others from U+0100.
Json byte_vocabulary() {
  Json vocabulary;
  int next_spare = 0x100;
  for (int byte = 0; byte < byte_vocab; ++byte) {
    const bool is_printable = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    const int code_point = is_printable ? byte : next_spare++;
    vocabulary[Json::parse(fmt::format(R"("\u{:04x}")", code_point)).get<std::string>()] = byte;
  }
  return vocabulary;
}

bool is_byte_tokenizer(const Json& tokenizer) {
  const auto field = [&](const char* pointer) {
    return tokenizer.value(Json::json_pointer(pointer), Json());
  };
  return field("/model/vocab") == byte_vocabulary() && field("/model/merges").empty() &&
         field("/added_tokens").empty() && field("/normalizer").is_null() &&
         field("/pre_tokenizer/type") == "ByteLevel" && field("/pre_tokenizer/add_prefix_space") == false;
}

}  // namespace

std::vector<std::int32_t> encode_bytes(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  return {bytes, bytes + text.size()};
}

std::string ByteDecoder::push(std::int32_t token) {
  const bool is_ascii = token < 0x80;
  const bool starts_character = token >= 0xc0;
  const std::string settled = starts_character ? flush() : "";
  held_.push_back(static_cast<char>(token));
  return is_ascii ? flush() : settled;
}

std::string ByteDecoder::flush() { return Json::parse(to_json_line(std::exchange(held_, {}))); }

void write_byte_tokenizer(const Path& folder, int64_t context) {
  const Json byte_level{
      {"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", false}, {"use_regex", false}};
  write_json(folder / "tokenizer.json",
             {{"version", "1.0"},
              {"added_tokens", Json::array()},
              {"pre_tokenizer", byte_level},
              {"decoder", byte_level},
              {"model", {{"type", "BPE"}, {"vocab", byte_vocabulary()}, {"merges", Json::array()}}}});
  write_json(folder / "tokenizer_config.json", {{"tokenizer_class", "PreTrainedTokenizerFast"},
                                                {"model_max_length", context},
                                                {"model_input_names", {"input_ids", "attention_mask"}},
                                                {"clean_up_tokenization_spaces", false}});
}

void check_byte_tokenizer(const Path& folder) {
  const auto has = [&](const char* name) { return std::filesystem::exists(folder / name); };
  bool takes_bytes = !has("vocab.json") && !has("tokenizer.model");
  if (has("tokenizer.json")) {
    read_json(folder / "tokenizer.json",
              [&](const Json& tokenizer) { takes_bytes = is_byte_tokenizer(tokenizer); });
  }
  if (!takes_bytes)
    reject("{} has a tokenizer of its own, and only byte tokens are supported", folder.string());
}

}  // namespace vitrail
