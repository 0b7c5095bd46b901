#include "photonic/calibration/response_fit.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "support/error.h"

// A rounded reading says only in which step the signal lay, and a clipped one only that it was past the rail.
// Least squares would flatten the gain and misjudge the noise, so this is a censored regression, fitted by
// expectation and maximisation.

namespace vitrail::photonic {
namespace {

constexpr std::size_t fewest_pairs = 8;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Weighted least squares, with running means so that a large offset costs no digits.
class LineFit {
 public:
  void add(double x, double y, double weight = 1) {
    weight_ += weight;
    const double from_mean = x - mean_x_;
    mean_x_ += from_mean * (weight / weight_);
    mean_y_ += (y - mean_y_) * (weight / weight_);
    spread_ += weight * from_mean * (x - mean_x_);
    covariance_ += weight * from_mean * (y - mean_y_);
  }
  double spread() const { return spread_; }
  double slope() const { return spread_ > 0 ? covariance_ / spread_ : 0; }
  double intercept(double slope) const { return mean_y_ - (slope * mean_x_); }

 private:
  double weight_ = 0;
  double mean_x_ = 0;
  double mean_y_ = 0;
  double spread_ = 0;
  double covariance_ = 0;
};

/// The spacing of the rising levels, if they lie on one grid to within the digits that a file keeps.
double step_of(const std::vector<double>& levels) {
  if (levels.size() < 3) return 0;
  std::vector<double> gaps;
  for (std::size_t i = 1; i < levels.size(); ++i) gaps.push_back(levels[i] - levels[i - 1]);
  std::ranges::sort(gaps);
  // The short gaps sharpen the estimate, so that the long ones count their steps rightly.
  double step = gaps[0];
  double length = 0;
  double count = 0;
  for (const double gap : gaps) {
    const double steps = std::round(gap / step);
    if (std::abs(gap - (steps * step)) > step / 4) return 0;
    length += gap;
    count += steps;
    step = length / count;
  }
  const auto is_on_grid = [&](double level) {
    return std::abs(std::remainder(level - levels[0], step)) < step / 8;
  };
  // A few levels may fit some grid by chance, but then they leave most of it empty.
  const bool is_convincing = levels.size() >= 16 || count < 2.0 * static_cast<double>(levels.size());
  return is_convincing && std::ranges::all_of(levels, is_on_grid) ? step : 0;
}

double density(double t) { return std::exp(-t * t / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2; }
double upper_tail(double t) { return std::erfc(t / std::numbers::sqrt2) / 2; }

/// What is known of a standard normal number, given that it lies in an interval.
struct Moments {
  double mean = 0;
  double square = 0;
  double log_likelihood = 0;
};

Moments moments_between(double low, double high) {
  const double mass = low > 0 ? upper_tail(low) - upper_tail(high) : upper_tail(-high) - upper_tail(-low);
  if (mass < 1e-300 || high - low < 1e-3) {
    const double t = std::clamp(0.0, low, high);
    return {t, t * t, (-t * t / 2) + std::log(density(0) * std::min(high - low, 1.0))};
  }
  const auto edge = [](double t) { return std::isinf(t) ? 0 : t * density(t); };
  return {(density(low) - density(high)) / mass, 1 + ((edge(low) - edge(high)) / mass), std::log(mass)};
}

struct Fit {
  Response response;
  double log_likelihood = -infinity;
};

/// One round. The likelihood is that of the response that it starts from.
Fit improved(Response response, std::span<const NumberPair> pairs, double least_variance) {
  LineFit line;
  LineFit noise;
  double log_likelihood = 0;
  for (const auto& [z, reading] : pairs) {
    const double variance = response.variance(z);
    const double deviation = std::sqrt(variance);
    const double centre = (reading - response.mean(z)) / deviation;
    const double half_step = response.step / 2 / deviation;
    const Moments moments =
        response.step == 0 && !response.clips(reading)
            ? Moments{centre, centre * centre, (-centre * centre / 2) - std::log(deviation)}
            : moments_between(reading == response.lowest ? -infinity : centre - half_step,
                              reading == response.highest ? infinity : centre + half_step);
    line.add(z, response.mean(z) + (deviation * moments.mean), 1 / variance);
    noise.add(std::pow(std::abs(z), response.noise_power), variance * moments.square,
              1 / (variance * variance));
    log_likelihood += moments.log_likelihood;
  }
  response.gain = line.slope();
  response.offset = line.intercept(response.gain);
  response.noise_growth = std::max(noise.slope(), 0.0);
  response.noise_floor =
      std::max({noise.intercept(response.noise_growth), response.noise_floor / 4, least_variance});
  return {response, log_likelihood};
}

Fit converged(const Response& start, std::span<const NumberPair> pairs, double least_variance) {
  Fit fit{start};
  for (int round = 0; round < 500; ++round) {
    const double before = fit.log_likelihood;
    fit = improved(fit.response, pairs, least_variance);
    if (std::abs(fit.log_likelihood - before) < 1e-8 * static_cast<double>(pairs.size())) break;
  }
  return fit;
}

/// Least squares through the readings that are not clipped, unless there are too few of them.
std::optional<Response> first_guess(Response response, std::span<const NumberPair> pairs) {
  std::vector<NumberPair> inner;
  std::ranges::copy_if(pairs, std::back_inserter(inner),
                       [&](const auto& pair) { return !response.clips(pair[1]); });
  LineFit line;
  for (const auto& [z, reading] : inner) line.add(z, reading);
  if (inner.size() < fewest_pairs || line.slope() == 0) return std::nullopt;
  response.gain = line.slope();
  response.offset = line.intercept(response.gain);
  for (const auto& [z, reading] : inner)
    response.noise_floor += std::pow(reading - response.mean(z), 2) / static_cast<double>(inner.size());
  return response;
}

/// The ends of the readings may repeat by chance. They are rails only if several should have gone further.
void drop_false_rails(Response& response, std::span<const NumberPair> pairs) {
  for (const auto& [rail, direction] : {std::pair{&response.lowest, -1}, {&response.highest, 1}}) {
    if (!*rail) continue;
    double beyond = 0;
    for (const auto& [z, reading] : pairs) {
      const double distance = (direction * (**rail - response.mean(z))) + (response.step / 2);
      beyond += upper_tail(distance / std::sqrt(response.variance(z)));
    }
    if (beyond < 6) rail->reset();
  }
}

}  // namespace

Response fit_response(std::span<const NumberPair> pairs) {
  if (pairs.size() < fewest_pairs)
    reject("a fit needs at least {} readings, not {}", fewest_pairs, pairs.size());
  std::vector<double> levels;
  LineFit sums;
  for (const auto& [z, reading] : pairs) {
    levels.push_back(reading);
    sums.add(z, 0);
  }
  if (sums.spread() == 0)
    reject("every expected value is {}, so gain and offset cannot be told apart", pairs[0][0]);
  std::ranges::sort(levels);
  Response plain;
  Response railed;
  if (levels[0] == levels[1]) railed.lowest = levels.front();
  if (levels.back() == levels[levels.size() - 2]) railed.highest = levels.back();
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  plain.step = railed.step = step_of(levels);

  auto start = first_guess(railed, pairs);
  if (!start) start = first_guess(plain, pairs);
  if (!start) reject("the readings do not follow the expected values");
  // If the expected values lie on the grid too, nothing was rounded.
  if (start->noise_floor < start->step * start->step / 1000) start->step = 0;
  const double least_variance = std::pow(1e-9 * (levels.back() - levels.front()), 2);
  start->noise_floor = std::max(start->noise_floor, least_variance);

  const Fit constant = converged(*start, pairs, least_variance);
  Fit best = constant;
  // Growth has to earn its parameter, by the Bayesian information criterion, and at least at four sigma.
  best.log_likelihood += std::max(std::log(static_cast<double>(pairs.size())) / 2, 8.0);
  for (const int power : {1, 2}) {
    Response growing = constant.response;
    growing.noise_power = power;
    const Fit fit = converged(growing, pairs, least_variance);
    if (fit.log_likelihood > best.log_likelihood) best = fit;
  }
  const Response& steady = constant.response;
  if (std::abs(steady.gain) < 4 * std::sqrt(steady.noise_floor / sums.spread()))
    reject("the readings do not follow the expected values");
  drop_false_rails(best.response, pairs);
  return best.response;
}

}  // namespace vitrail::photonic
