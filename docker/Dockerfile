# avp on ROS 2 Jazzy, with RViz. From the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t avp:cpu .
FROM ros:jazzy-ros-base-noble AS system

WORKDIR /opt/avp

# These files alone, so that a change to the code does not install RViz again.
COPY src/avp/package.xml src/avp/
COPY src/avp_interfaces/package.xml src/avp_interfaces/
COPY tools/system_packages.sh tools/
RUN apt-get update \
	&& rosdep update --rosdistro jazzy \
	&& DEBIAN_FRONTEND=noninteractive rosdep install --from-paths src --ignore-src --rosdistro jazzy -y \
	&& tools/system_packages.sh build /usr/bin/python3 \
	&& rm -rf /var/lib/apt/lists/*

COPY . .

# Any user id can run the image, so that results belong to whoever started it. Such an id may have no
# entry in /etc/passwd, hence USER. The home folder holds the models and the compiled code.
ENV HOME=/home/avp \
	USER=avp

ENTRYPOINT ["/opt/avp/docker/entrypoint.sh"]
CMD ["bash"]

# A graph lands its drones on SIGINT.
STOPSIGNAL SIGINT

# CUDA, cuDNN and TensorRT come as wheels, and the driver from the host, so no CUDA base image is needed.
FROM system AS gpu

# A build sees no GPU, so set-up is told which CUDA to install: 13, or 12 for an older driver or GPU.
ARG AVP_CUDA=13
ENV NVIDIA_DRIVER_CAPABILITIES=compute,display,graphics,utility

RUN --mount=type=cache,target=/var/cache/pip PIP_CACHE_DIR=/var/cache/pip docker/build.sh

WORKDIR /data
USER 1000:1000

FROM system AS cpu

RUN --mount=type=cache,target=/var/cache/pip PIP_CACHE_DIR=/var/cache/pip docker/build.sh --without-torch

WORKDIR /data
USER 1000:1000
