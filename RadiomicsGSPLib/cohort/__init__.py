"""Many scans at once: manifests, perturbation and the batch runner."""
