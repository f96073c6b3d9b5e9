"""Training GMM-HMMs: from a flat start to discriminative tuning."""
