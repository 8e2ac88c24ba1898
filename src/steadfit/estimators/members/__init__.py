"""The models that `RobustClassifier` combines. Each gives held-out scores, and a part that predicts."""
