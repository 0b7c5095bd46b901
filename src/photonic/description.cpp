#include "photonic/description.h"

#include <cmath>

#include "photonic/file/hardware_file.h"
#include "photonic/file/schema.h"
#include "photonic/link_budget.h"

namespace vitrail::photonic {
namespace {

/// A figure that follows from the settings.
struct Figure {
  std::string key;  ///< A JSON pointer.
  std::string label;
  std::optional<double> value;  ///< Empty where this hardware has no such figure.
  std::string_view unit;
};

std::vector<Figure> converter_figures(const Hardware& hardware) {
  const Core& core = hardware.core;
  std::vector<Figure> figures;
  if (core.input_bits && core.weight_bits) {
    const auto largest_sum = core.block * largest_code(*core.input_bits) * largest_code(*core.weight_bits);
    figures.push_back(
        {"/lossless_bits", "An exact sum needs", std::ceil(std::log2((2 * largest_sum) + 1)), "bits"});
  }
  if (!core.adc_bits || core.kind == CoreKind::rns) return figures;
  const double range = static_cast<double>(core.block) / core.gain;
  const auto largest = static_cast<double>(largest_code(*core.adc_bits));
  // An ideal converter's error is uniform over one step, with a variance of 1/12.
  const double bits = std::log2(2 * largest / std::sqrt(1 + (12 * std::pow(hardware.noise.readout_lsb, 2))));
  figures.insert(figures.end(), {{"/adc_range", "The ADC's range, each way", range},
                                 {"/adc_step", "The ADC's step", range / largest},
                                 {"/adc_effective_bits", "Effective bits of the ADC, with its noise", bits}});
  return figures;
}

std::vector<Figure> link_figures(const LinkBudget& link) {
  std::vector<Figure> figures{
      {"/laser_mw", "Laser light into one core", link.laser_mw, "mW"},
      {"/wall_plug_mw", "Electrical power of that laser", link.wall_plug_mw, "mW"},
      {"/chip_wall_plug_mw", "Electrical power of all lasers", link.chip_wall_plug_mw, "mW"},
      {"/fan_out", "Split", link.fan_out, "ways"},
      {"/loss_db", "Loss", link.loss_db, "dB"},
  };
  for (const Loss& loss : link.losses)
    figures.push_back({"/losses_db/" + loss.name, "  " + loss.name, loss.db, "dB"});
  if (link.oscillator_mw > 0)
    figures.push_back({"/oscillator_mw", "Local oscillator", link.oscillator_mw, "mW"});
  figures.insert(
      figures.end(),
      {{"/detector_mw", "Light at one output's detectors", link.detector_mw, "mW"},
       {"/margin_db", "Margin over their sensitivity", link.margin_db, "dB"},
       {"/full_scale_ua", "Signal current of a full block", link.full_scale_ua, "uA"},
       {"/shot_ua", "Shot noise", link.shot_ua, "uA"},
       {"/thermal_ua", "Thermal noise", link.thermal_ua, "uA"},
       {"/intensity_ua", "Intensity noise", link.intensity_ua, "uA"},
       {"/snr_db", "Signal to noise, over the ADC's range", link.snr_db, "dB"},
       {"/effective_bits", "Effective bits of the link", link.effective_bits},
       {"/effective_bits_with_adc", "Effective bits of the link and the ADC", link.effective_bits_with_adc}});
  return figures;
}

std::string comments(std::string_view title, const std::vector<Figure>& figures) {
  std::string text = figures.empty() ? "" : fmt::format("\n# {}\n", title);
  for (const Figure& figure : figures) {
    if (!figure.value) continue;
    text += fmt::format("#   {:<44}{:>10.4g}{}{}\n", figure.label, *figure.value,
                        figure.unit.empty() ? "" : " ", figure.unit);
  }
  return text;
}

Json object_of(const std::vector<Figure>& figures) {
  Json object = Json::object();
  for (const Figure& figure : figures) {
    if (figure.value) object[Json::json_pointer(figure.key)] = *figure.value;
  }
  return object;
}

}  // namespace

std::string describe(const Hardware& hardware) {
  const auto link = link_budget(hardware);
  return to_toml(hardware, Defaults::shown) + comments("Converters (derived)", converter_figures(hardware)) +
         (link ? comments("Link budget (modelled)", link_figures(*link)) : "");
}

Json describe_as_json(const Hardware& hardware) {
  Hardware bound;
  const std::vector<Key> keys = keys_of(bound);
  bound = hardware;
  Json settings;
  for (const Key& key : keys) {
    if (!key.applies_to(hardware.core.kind)) continue;
    Json& table = table_of(key.name).empty() ? settings : settings[std::string(table_of(key.name))];
    table[std::string(leaf_of(key.name))] = key.get();
  }
  const auto link = link_budget(hardware);
  return {{"name", hardware.name},
          {"settings", settings},
          {"converters", object_of(converter_figures(hardware))},
          {"link_budget", link ? object_of(link_figures(*link)) : Json()}};
}

}  // namespace vitrail::photonic
