"""Races Vitrail's two importers against ONNX Runtime, OpenVINO and Inductor."""
