"""The main job: sample, fit, score each partition, sum. A table in memory is one partition."""
