"""Running the networks once over recordings and simulated scenes, into a store to train on."""
