import tomllib

import numpy as np
import pytest
from vitrail_cli import refusal, report, vitrail


def write_readings(path, response, count=500):
    random = np.random.default_rng(0)
    expected = random.normal(0, 4, count)
    measured = response(expected + random.normal(0, 0.1, count))
    np.savetxt(path, np.c_[expected, measured], "%.4f", ",", header="expected,measured", comments="")
    return path


@pytest.fixture
def readings(tmp_path):
    return write_readings(tmp_path / "lab.csv", lambda z: 0.9 * z + 0.2)


@pytest.mark.parametrize("command", [[], ["list"], ["show"], ["probe"], ["calibrate"]])
def test_help_has_an_example(command):
    assert "Example:\n  vitrail hardware" in vitrail("hardware", *command, "--help").stdout


def test_list_has_a_preset_of_each_kind():
    presets = report("hardware", "list")["presets"]
    assert {one["kind"] for one in presets} == {"crossbar", "weight-bank", "microring", "mzi-mesh", "rns"}
    names = [line.split()[0] for line in vitrail("hardware", "list").stdout.splitlines()]
    assert names == [one["name"] for one in presets]
    assert "photonic" in names


def test_show_prints_a_file_that_loads(tmp_path):
    text = vitrail("hardware", "show", "--set", "core.adc_bits=9", "photonic", "--set", "reads=2").stdout
    assert tomllib.loads(text)["core"]["adc_bits"] == 9
    assert tomllib.loads(text)["recipe"]["reads"] == 2
    assert "Effective bits of the link" in text
    (tmp_path / "chip.toml").write_text(text)
    assert vitrail("hardware", "show", tmp_path / "chip.toml").stdout == text


def test_show_derives_its_figures(tmp_path):
    path = tmp_path / "chip.toml"
    path.write_text("[core]\ninput_bits = 8\nweight_bits = 8\nadc_bits = 10\ngain = 8\n")
    quiet = report("hardware", "show", path)
    assert quiet["settings"]["core"]["columns"] is None
    assert quiet["link_budget"] is None
    assert quiet["converters"] == pytest.approx(
        {"lossless_bits": 22, "adc_range": 16, "adc_step": 16 / 511, "adc_effective_bits": np.log2(1022)}
    )
    # Half a step of noise has three times the variance of rounding, which costs one bit.
    noisy = report("hardware", "show", path, "--set", "readout_lsb=0.5")
    assert noisy["converters"]["adc_effective_bits"] == pytest.approx(np.log2(1022) - 1)

    dim, bright = (
        report("hardware", "show", "photonic", "--set", f"laser_mw={mw}")["link_budget"] for mw in (100, 1000)
    )
    assert bright["margin_db"] - dim["margin_db"] == pytest.approx(10)
    assert bright["effective_bits"] > dim["effective_bits"] + 1
    assert sum(dim["losses_db"].values()) == pytest.approx(dim["loss_db"])


def test_probe_describes_this_computer():
    machine = report("hardware", "probe")
    assert machine["workers"] >= 1
    assert machine["caches"][0]["bytes"] < machine["caches"][-1]["bytes"]
    assert vitrail("hardware", "probe").stdout.startswith(machine["name"])


def test_calibrate_reports_the_fit(readings):
    fit = report("hardware", "calibrate", readings)
    assert (fit["gain"], fit["offset"], fit["noise"]) == pytest.approx((0.9, 0.2, 0.09), abs=0.01)
    assert (fit["readings"], fit["clipped"], fit["noise_power"], fit["warnings"]) == (500, 0, 0, [])
    assert fit["toml"] == vitrail("hardware", "calibrate", readings).stdout


def test_calibrate_reads_a_spreadsheets_export(readings, tmp_path):
    rows = readings.read_text().replace(",", ";").replace(".", ",").title()
    (tmp_path / "excel.csv").write_text(f"Chip 7, 3 May\n\n{rows}", encoding="utf-16", newline="\r\n")
    assert report("hardware", "calibrate", tmp_path / "excel.csv") == report(
        "hardware", "calibrate", readings
    )


def test_calibrate_keeps_a_bases_digital_side_only(readings):
    flags = ["--base", "microring", "--block", 32, "--input-bits", 5, "--set", "reads=3", "--set", "gain=2"]
    file = tomllib.loads(vitrail("hardware", "calibrate", readings, *flags).stdout)
    base = report("hardware", "show", "microring")["settings"]["core"]
    assert file["core"].items() >= {"kind": "custom", "block": 32, "input_bits": 5, "gain": 2}.items()
    assert file["core"]["weight_bits"] == base["weight_bits"]
    assert file["recipe"]["reads"] == 3
    assert not file.keys() & {"noise", "link", "microring"}


@pytest.mark.parametrize(
    ("response", "flags", "warning"),
    [
        (lambda z: 10 * np.tanh(z / 10), [], "curved"),
        (lambda z: 30 * z, [], "far from 1"),
        (lambda z: z + 5 * (np.arange(len(z)) == 7), [], "1 of the readings"),
        (lambda z: z, ["--adc-bits", 6], "rounding alone"),
    ],
)
def test_calibrate_warns_where_its_model_fails(tmp_path, response, flags, warning):
    result = vitrail("hardware", "calibrate", write_readings(tmp_path / "lab.csv", response), *flags)
    assert warning in result.stderr
    assert warning in result.stdout


def test_bad_input_is_refused(readings):
    assert "list, show, probe and calibrate" in refusal("hardware")
    assert "HARDWARE is required" in refusal("hardware", "show")
    assert "photonic, rns" in refusal("hardware", "show", "fotonic")
    assert "cannot read absent.toml" in refusal("hardware", "show", "absent.toml")
    assert "--set laser_mw=1e-5" in refusal("hardware", "show", "photonic", "--set", "laser_mw=1e-5")
    assert "give the --block" in refusal("hardware", "calibrate", readings, "--block", 4)
    assert "past the ADC's range" in refusal(
        "hardware", "calibrate", readings, "--adc-bits=8", "--set=gain=64"
    )
