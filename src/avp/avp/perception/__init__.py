"""From images to people: 2d joints with uncertainty, monocular 3d and appearance."""
