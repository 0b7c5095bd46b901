#pragma once

#include "ops/softmax.h"

// A gain or a bias may be absent. Variances are taken about the mean, so data far from zero loses nothing.

namespace vitrail {

/// The statistics are f32, or f64 for f64 data.
struct Normalized {
  Tensor output;
  Tensor mean;
  Tensor inverse_deviation;  ///< One over the root of the variance plus epsilon.
  Tensor variance;           ///< With no correction.
};

/// Gives `x` mean 0 and variance 1 over `dims`, then applies `gain` and `bias`, which broadcast to its shape.
/// The statistics keep `dims`, with size 1. Over trailing dimensions this is a layer norm.
Normalized normalize(const Tensor& x, const std::vector<int>& dims, const Tensor& gain, const Tensor& bias,
                     double epsilon);

/// They have the type of the statistics. Without a gain, the last two are absent.
struct NormalizeGradients {
  Tensor input;
  Tensor gain;
  Tensor bias;  ///< For a bias of the gain's shape.
};

NormalizeGradients normalize_gradients(const Tensor& gradient, const Tensor& x, const std::vector<int>& dims,
                                       const Tensor& gain, const Tensor& mean,
                                       const Tensor& inverse_deviation);

/// The output of `normalize` along the last dimension.
Tensor layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double epsilon);

/// As `normalize`, about zero: there is no mean, and the variance is the mean square.
Normalized rms_norm(const Tensor& x, const std::vector<int>& dims, const Tensor& gain, double epsilon);

/// Divides by the p-norm along `dim`. Where that is zero, so is the result.
Tensor lp_normalize(const Tensor& x, int dim, double p);

// From here on `x` is [batch, channels, positions...], and the other operands are [channels].

/// The statistics are [batch, groups].
Normalized group_norm(const Tensor& x, const Index& groups, const Tensor& gain, const Tensor& bias,
                      double epsilon);
/// The statistics are [batch, channels].
Normalized instance_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double epsilon);

/// With given statistics, as in inference.
Tensor batch_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, const Tensor& mean,
                  const Tensor& variance, double epsilon);
/// With the batch's own statistics, which are [channels].
Normalized training_batch_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double epsilon);

struct LocalResponseSettings {
  int64_t size = 1;  ///< Channels in each window. An even window has more of them after its own.
  double alpha = 1e-4;
  double beta = 0.75;
  double bias = 1;
};

/// Divides by (bias + alpha / size x the window's sum of squares) to the power beta.
Tensor local_response_norm(const Tensor& x, const LocalResponseSettings& settings);

}  // namespace vitrail
