#include "train/model_folder.h"

#include "storage/scratch.h"
#include "train/training_state.h"

namespace vitrail {
namespace {

constexpr GptConfig model{.layers = 1, .width = 6, .heads = 2, .context = 5, .vocab = 7};

TEST(ModelFolder, AModelComesBack) {
  const Scratch scratch;
  const NamedTensors weights = initial_weights(model, 1);
  ModelFolder::write(scratch / "model", model, weights);
  const ModelFolder folder(scratch / "model");
  EXPECT_EQ(folder.shape(), model);
  const NamedTensors read = folder.read_weights();
  for (const auto& [name, tensor] : weights) {
    EXPECT_EQ(Digest::of(read.at(name).bytes()), Digest::of(tensor.bytes())) << name;
  }
}

TEST(ModelFolder, AnUnsupportedConfigNamesItsField) {
  const Scratch scratch;
  const auto opening = [&](const char* last_field) {
    scratch.write("config.json",
                  fmt::format(R"({{"model_type": "gpt2", "n_layer": 1, "n_embd": 6, "n_head": 2,
                                                 "n_positions": 5, "vocab_size": 7, {}}})",
                              last_field));
    return [&] { return ModelFolder(scratch.root()); };
  };
  EXPECT_EQ(opening(R"("n_inner": null)")().shape(), model);
  EXPECT_THAT(opening(R"("model_type": "llama")"), rejects(R"(model_type is "llama", and must be "gpt2")"));
  EXPECT_THAT(opening(R"("activation_function": "relu")"), rejects("activation_function"));
  EXPECT_THAT(opening(R"("layer_norm_epsilon": 1e-6)"), rejects("layer_norm_epsilon"));
  EXPECT_THAT(opening(R"("tie_word_embeddings": false)"), rejects("tie_word_embeddings"));
  EXPECT_THAT(opening(R"("n_inner": 25)"), rejects("n_inner"));
  EXPECT_THAT(opening(R"("n_head": 4)"), rejects("a divisor of n_embd"));
  for (const char* size : {R"("n_layer": 0)", R"("n_layer": 1.5)", R"("n_layer": 18446744073709551615)"}) {
    EXPECT_THAT(opening(size), rejects("from 1 to 1024")) << size;
  }
  EXPECT_THAT(opening(R"("vitrail_format_version": 2)"), rejects("upgrade Vitrail"));
  EXPECT_THAT(opening(""), rejects("malformed: parse error at line 2"));
}

TEST(ModelFolder, WeightsMustBeExactlyTheModels) {
  const auto checking = [](const std::string& name, const std::optional<HostTensor>& tensor) {
    NamedTensors weights = initial_weights(model, 0);
    weights.erase(name);
    if (tensor) weights[name] = *tensor;
    return [=] { check_weight_shapes("file", model, weights); };
  };
  const std::string name = "transformer.wte.weight";
  EXPECT_THAT(checking(name, std::nullopt), rejects("lacks the tensor 'transformer.wte.weight'"));
  EXPECT_THAT(checking(name, HostTensor(DType::f32, {6, 7})),
              rejects("f32 [6, 7], and the model needs f32 [7, 6]"));
  EXPECT_THAT(checking(name, HostTensor(DType::bf16, {7, 6})), rejects("is bf16"));
  EXPECT_THAT(checking("extra", HostTensor(DType::f32, {1})), rejects("'extra', which the model lacks"));
}

}  // namespace
}  // namespace vitrail
