"""ONNX Runtime and OpenVINO report their use to their makers, unless the environment has these."""

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
