"""Using a trained model: predict, evaluate and explain."""
