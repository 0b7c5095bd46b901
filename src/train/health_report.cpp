#include "train/health_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

namespace vitrail {
namespace {

/// A ratio that is not a number counts as the lowest.
double rank_of(const ProductHealth& health) {
  return std::isnan(health.snr_db) ? -std::numeric_limits<double>::infinity() : health.snr_db;
}

std::string describe(const ProductHealth& health) {
  return fmt::format("{} {} ({:.1f} dB, {:.2f}% clipped)", health.layer, health.kind, health.snr_db,
                     100 * health.clipping_rate);
}

std::string row_of(const HealthReport& products, std::size_t name_width) {
  const auto [worst, best] = std::ranges::minmax(products, {}, rank_of);
  const auto [low, high] = std::ranges::minmax(products, {}, &ProductHealth::gain);
  const double clipping = std::ranges::max(products, {}, &ProductHealth::clipping_rate).clipping_rate;
  return fmt::format("{:<{}}  {:>13}  {:>11.2f}%  {:>12}  {}", worst.layer, name_width,
                     fmt::format("{:.1f} to {:.1f}", worst.snr_db, best.snr_db), 100 * clipping,
                     fmt::format("{:.1f} to {:.1f}", low.gain, high.gain), worst.kind);
}

}  // namespace

HealthReport report_of(const std::vector<photonic::Health>& measured) {
  HealthReport report;
  for (const photonic::Health& health : measured) {
    report.push_back({health.product.layer, std::string(name_of(health.product.kind)), health.clipping_rate,
                      health.snr_db(), health.gain});
  }
  return report;
}

void to_json(Json& json, const ProductHealth& health) {
  json = {{"layer", health.layer},
          {"kind", health.kind},
          {"clipping_rate", health.clipping_rate},
          {"snr_db", health.snr_db},
          {"gain", health.gain}};
}

void from_json(const Json& json, ProductHealth& health) {
  const auto figure = [&](const char* key) {
    return json.at(key).is_null() ? std::numeric_limits<double>::quiet_NaN() : json.at(key).get<double>();
  };
  health = {json.at("layer"), json.at("kind"), figure("clipping_rate"), figure("snr_db"), figure("gain")};
}

std::string describe_worst(const HealthReport& report, std::size_t count) {
  HealthReport sorted = report;
  std::ranges::stable_sort(sorted, {}, rank_of);
  const auto most_clipped = std::ranges::max_element(sorted, {}, &ProductHealth::clipping_rate);
  std::vector<std::string> named;
  for (auto health = sorted.begin(); health != sorted.end(); ++health) {
    if (named.size() < count || health == most_clipped) named.push_back(describe(*health));
  }
  return fmt::format("{}", fmt::join(named, ", "));
}

std::string table_by_layer(const HealthReport& report) {
  std::vector<HealthReport> layers;
  std::size_t width = std::string_view("layer").size();
  for (const ProductHealth& health : report) {
    const auto found =
        std::ranges::find(layers, health.layer, [](const HealthReport& one) { return one.front().layer; });
    (found != layers.end() ? *found : layers.emplace_back()).push_back(health);
    width = std::max(width, health.layer.size());
  }
  std::string table = fmt::format("{:<{}}  {:>13}  {:>12}  {:>12}  noisiest product", "layer", width,
                                  "SNR in dB", "most clipped", "gain");
  for (const HealthReport& products : layers) table += '\n' + row_of(products, width);
  return table;
}

}  // namespace vitrail
