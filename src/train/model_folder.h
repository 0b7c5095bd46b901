#pragma once

#include "driver/shared_chip.h"
#include "models/gpt_config.h"
#include "storage/files.h"
#include "support/host_tensor.h"

namespace vitrail {

/// A trained model as a Hugging Face folder: GPT2LMHeadModel with the byte tokenizer.
class ModelFolder {
 public:
  /// Opens a model folder, or the one in a run directory. Rejects a model that Vitrail would compute
  /// differently from transformers, naming the field.
  explicit ModelFolder(const Path& path);

  const Path& path() const { return path_; }
  const GptConfig& shape() const { return shape_; }

  /// Rejects weights that do not fit the shape, or do not fit in memory.
  NamedTensors read_weights() const;
  Digest weights_digest() const;
  /// If the chip has gain control, starts it from the gains that training reached, if they suit its hardware.
  void load_gains(SharedChip& chip) const;

  /// Replaces the folder's own files, each atomically, and leaves any others.
  static void write(const Path& folder, const GptConfig& shape, const NamedTensors& weights);
  /// Adds the gains that training reached on this hardware, if there are any.
  static void write_gains(const Path& folder, const photonic::Gains& gains,
                          const photonic::Hardware& hardware);
  static bool has_weights(const Path& folder);

 private:
  Path path_;
  GptConfig shape_;
};

/// Rejects tensors, read from `file`, that are not exactly the model's fp32 weights by name and shape.
void check_weight_shapes(const Path& file, const GptConfig& shape, const NamedTensors& tensors);

}  // namespace vitrail
