# For `colcon build` and `colcon test` in this folder, so that they agree with `make setup`.
build:
  merge-install: true
  symlink-install: true
test:
  merge-install: true
