"""The rules: the draw, the seal, what freezes, exposure, approval and tries."""
