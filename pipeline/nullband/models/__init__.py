"""The models that can be asked. Each kind's module is imported only when a study uses it."""
