"""Controllers as files that run without manyways: JavaScript, C# and ONNX."""
