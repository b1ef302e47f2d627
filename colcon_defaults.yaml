# For `colcon build` in this folder, so that it agrees with `make setup`.
build:
  merge-install: true
  symlink-install: true
