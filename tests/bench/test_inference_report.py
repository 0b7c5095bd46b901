from bench.inference.case import Case
from bench.inference.race import Race, Result
from bench.inference.report import markdown

NAMES = ["vitrail-onnx", "vitrail-torch", "onnxruntime", "inductor"]


def race(model, turns_ms, precision="fp32"):
    results = {
        name: Result(cold_compile_s=1.5, turns_s=[ms / 1e3 for ms in turns]) if turns else Result("it broke")
        for name, turns in zip(NAMES, turns_ms, strict=True)
    }
    return Race(Case(model, 1, precision, threads=2), flops=1_000_000, peak_flops=4e9, results=results)


def test_ratios_are_of_medians_and_to_the_best_rival():
    text = markdown([race("resnet50", [[1, 1, 9], [0.5], [2], [3]]), race("nerf", [[1], [16], [9], [8]])])
    assert "| resnet50 | 1 | fp32 | 1.00 | 0.50 | 2.00 | 3.00 | 2.00x | 4.00x | 6.00x | 25% | 50% |" in text
    assert "Best peer / ONNX: Geometric mean 4.00x, lowest 2.00x." in text
    assert "Best peer / torch: Geometric mean 1.41x, lowest 0.50x." in text
    assert "Inductor / torch: Geometric mean 1.73x, lowest 0.50x." in text
    assert "| nerf | 1 | fp32 | 1.50 | 1.50 | 1.50 | 1.50 |" in text


def test_untuned_and_trivial_models_stay_out_of_the_standard_means():
    races = [
        race("trivial", [[0.002], [0.03], [0.004], [0.02]]),
        race("minilm", [[1], [1], [3], [4]]),
        race("unet", [[1], [1], [5], [6]]),
    ]
    standard, rest = markdown(races).split("### Untuned", 1)
    assert "Best peer / ONNX: Geometric mean 3.00x" in standard
    assert "Best peer / ONNX: Geometric mean 5.00x" in rest
    assert "| 2.00 | 30.00 | 4.00 | 20.00 |" in rest


def test_failures_and_a_substituted_precision_are_shown():
    text = markdown([race("minilm", [None, [1], [2], None], "bf16"), race("nerf", [[1], [1], [2], None])])
    assert "| bf16 | failed | 1.00 | 2.00 (fp32) | failed | - | 2.00x | - | - | 25% |" in text
    assert "Best peer / ONNX: Geometric mean 2.00x, lowest 2.00x. Failed cases left out: 1." in text
    assert "Inductor / torch: no figures." in text
    assert "vitrail-onnx failed on minilm at batch 1 in bf16: it broke" in text
