"use strict";
// Users' names and messages reach the page through textContent and fillText alone.
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (char) => char.charCodeAt(0)).buffer);
const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const dark = matchMedia("(prefers-color-scheme: dark)");

const JOINTS = 17, MISSING = -32768;
const FRUSTUM = 15, FRUSTUM_LENGTH = 0.35; // numbers; m
const LONGEST_WAIT = 1; // s on one frame, so that a pause in the recording does not look like a hang
const { times, stage, cameras } = report;
const ids = unpack(report.ids, Int32Array);
const origins = unpack(report.origins, Float32Array);
const offsets = unpack(report.offsets, Int16Array);
const firstPose = [0];
for (const count of report.counts) firstPose.push(firstPose.at(-1) + count);
for (const camera of cameras) {
  camera.shares = unpack(camera.shares, Uint8Array);
  camera.chosen = unpack(camera.chosen, Uint8Array);
  camera.frusta = unpack(camera.frusta, Float32Array);
}
const last = Math.max(times.length - 1, 0);
const view = { frame: 0, time: 0, playing: false, azimuth: stage.azimuth, elevation: 0.45 };

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function fillPage() {
  document.title = byId("title").textContent = `avp report: ${report.title}`;
  const summary = {
    Tracks: report.people,
    Frames: report.frames,
    Length: `${report.seconds.toFixed(1)} s`,
    "Views a frame": `${report.views_per_frame.toFixed(1)} of ${cameras.length}`,
    "Time a frame": `${report.ms_per_frame.toFixed(1)} ms`,
    Networks: report.device,
  };
  for (const [name, value] of Object.entries(summary)) {
    const pair = add(byId("summary"), "div");
    add(pair, "dt", name);
    add(pair, "dd", value);
  }
  if (report.step > 1) byId("thinned").textContent = `One frame in ${report.step} is shown, to keep this file small.`;
  for (const note of report.notes) add(byId("notes"), "li", note);
  byId("seek").max = last;
  const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);
  for (const camera of cameras) {
    const row = add(byId("cameras"), "tr");
    add(row, "td", camera.name);
    add(row, "td", camera.verdict).dataset.verdict = camera.verdict;
    add(row, "td", camera.error_px === null ? "–" : `${camera.error_px.toFixed(1)} px`);
    add(row, "td", percent(camera.matched));
    add(row, "td", percent(camera.used));
    if (camera.remark) {
      const remark = add(byId("cameras"), "tr");
      remark.className = "remark";
      add(remark, "td", camera.remark).colSpan = 5;
    }
    add(byId("views"), "span", camera.name).title = camera.name;
    camera.strip = add(add(byId("views"), "div"), "canvas");
    camera.strip.onclick = (event) => seek(Math.floor((event.offsetX / camera.strip.clientWidth) * times.length));
  }
}

function drawStrips() {
  for (const { strip, shares } of cameras) {
    [strip.width, strip.height] = [shares.length, 1];
    const pen = strip.getContext("2d");
    pen.fillStyle = themed("accent");
    shares.forEach((share, column) => {
      pen.globalAlpha = share / 255;
      pen.fillRect(column, 0, 1, 1);
    });
  }
}

// World points to [x, y, depth] on the canvas. Unzoomed, the whole stage fits.
function projection(width, height) {
  const target = [stage.centre[0], stage.centre[1], stage.centre[2] + 1];
  const distance = 3.5 * Math.max(...stage.points.map((point) => Math.hypot(...point.map((x, i) => x - target[i]))));
  const [ca, sa, ce, se] = [view.azimuth, view.elevation].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
  const perspective = (point) => {
    const [x, y, z] = point.map((value, axis) => value - target[axis]);
    const toward = x * ca + y * sa;
    const depth = distance - toward * ce - z * se;
    return depth > 0.1 ? [(y * ca - x * sa) / depth, (toward * se - z * ce) / depth, depth] : [NaN, NaN, NaN];
  };
  const reach = (axis) => Math.max(...stage.points.map((point) => Math.abs(perspective(point)[axis])));
  const scale = 0.44 * Math.min(width / reach(0), height / reach(1)) * 2 ** byId("zoom").valueAsNumber;
  return (point) => {
    const [x, y, depth] = perspective(point);
    return [width / 2 + scale * x, height / 2 + scale * y, depth];
  };
}

function stroke(pen, points, colour, width) {
  if (points.some(([x]) => Number.isNaN(x))) return;
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  [pen.strokeStyle, pen.lineWidth] = [colour, width];
  pen.stroke();
}

function drawFloor(pen, project) {
  const [x, y, z] = stage.centre;
  const reach = Math.max(...stage.points.flatMap((point) => [Math.abs(point[0] - x), Math.abs(point[1] - y)]));
  const half = Math.min(Math.ceil(reach), 50), colour = themed("line");
  for (let step = -half; step <= half; step++) {
    stroke(pen, [[x + step, y - half, z], [x + step, y + half, z]].map(project), colour, 1);
    stroke(pen, [[x - half, y + step, z], [x + half, y + step, z]].map(project), colour, 1);
  }
}

function drawCameras(pen, project) {
  const [accent, muted, bad] = ["accent", "muted", "bad"].map(themed);
  for (const { name, frusta, chosen, verdict } of cameras) {
    const start = FRUSTUM * Math.round(((frusta.length / FRUSTUM - 1) * view.frame) / Math.max(last, 1));
    const centre = [...frusta.subarray(start, start + 3)];
    const corners = [1, 2, 3, 4].map((corner) =>
      project(centre.map((value, axis) => value + FRUSTUM_LENGTH * frusta[start + 3 * corner + axis])));
    const used = (chosen[view.frame >> 3] << (view.frame & 7)) & 128;
    const colour = ["suspect", "left out"].includes(verdict) ? bad : used ? accent : muted;
    const apex = project(centre);
    pen.fillStyle = colour;
    for (const [index, corner] of corners.entries()) {
      stroke(pen, [apex, corner, corners[(index + 1) % 4]], colour, 1);
      pen.globalAlpha = 0.35;
      if (used) pen.fill();
      pen.globalAlpha = 1;
    }
    if (used || cameras.length <= 12) {
      const label = name.length > 16 ? `${name.slice(0, 8)}…${name.slice(-7)}` : name;
      const half = pen.measureText(label).width / 2 + 4, width = pen.canvas.clientWidth;
      const x = Math.min(Math.max(apex[0], half), width - half);
      const top = Math.min(...[apex, ...corners].map(([, y]) => y));
      if (apex[0] > 0 && apex[0] < width) pen.fillText(label, x, top - 5);
    }
  }
}

function jointsOf(pose) {
  return Array.from({ length: JOINTS }, (_, joint) => [0, 1, 2].map((axis) => {
    const offset = offsets[3 * (JOINTS * pose + joint) + axis];
    return offset === MISSING ? NaN : origins[3 * pose + axis] + offset / 1000;
  }));
}

function drawPeople(pen, project) {
  const people = [];
  for (let pose = firstPose[view.frame]; pose < firstPose[view.frame + 1]; pose++) {
    const middle = project([...origins.subarray(3 * pose, 3 * pose + 3)]);
    people.push({ id: ids[pose], joints: jointsOf(pose).map(project), middle });
  }
  for (const { id, joints, middle } of people.sort((a, b) => b.middle[2] - a.middle[2])) {
    // The video's colours, which are made for a dark ground.
    const colour = `rgb(${report.colours[id].map((value) => (dark.matches ? value : 0.72 * value))})`;
    for (const [from, to] of report.bones) {
      const thin = from < 5 || (from % 2 && to % 2); // the face, and the left side
      stroke(pen, [joints[from], joints[to]], colour, thin ? 1.6 : 3.2);
    }
    pen.fillStyle = colour;
    pen.fillText(id, middle[0], Math.min(...joints.map(([, y]) => y).filter(Number.isFinite)) - 10);
  }
}

function draw() {
  const canvas = byId("scene"), pen = canvas.getContext("2d");
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", lineCap: "round", lineJoin: "round" });
  const project = projection(width, height);
  for (const layer of [drawFloor, drawCameras, drawPeople]) layer(pen, project);
  byId("seek").value = view.frame;
  byId("clock").textContent = `${(times[view.frame] ?? 0).toFixed(2)} s, ${report.counts[view.frame] ?? 0} in view`;
  byId("views").style.setProperty("--now", `${(100 * (view.frame + 0.5)) / (last + 1)}%`);
}

function seek(frame) {
  view.frame = Math.min(Math.max(frame, 0), last);
  view.time = times[view.frame];
  draw();
}

function setPlaying(playing) {
  cancelAnimationFrame(view.request);
  view.playing = playing;
  byId("play").textContent = playing ? "Pause" : "Play";
  if (!playing) return;
  if (view.frame === last) seek(0);
  let before;
  view.request = requestAnimationFrame(function advance(now) {
    view.time = Math.max(view.time, (times[view.frame + 1] ?? 0) - LONGEST_WAIT * report.step);
    view.time += (byId("speed").value * Math.min(now - (before ?? now), 250)) / 1000;
    before = now;
    const shown = view.frame;
    while (view.frame < last && times[view.frame + 1] <= view.time) view.frame++;
    if (view.frame !== shown) draw();
    if (view.frame === last) setPlaying(false);
    else view.request = requestAnimationFrame(advance);
  });
}

byId("play").onclick = () => setPlaying(!view.playing);
byId("seek").oninput = (event) => seek(event.target.valueAsNumber);
byId("zoom").oninput = window.onresize = draw;
byId("scene").onpointerdown = (event) => event.target.setPointerCapture(event.pointerId);
byId("scene").onpointermove = (event) => {
  if (!event.buttons) return;
  view.azimuth -= event.movementX / 150;
  view.elevation = Math.min(Math.max(view.elevation + event.movementY / 150, 0), Math.PI / 2);
  draw();
};
dark.onchange = () => {
  drawStrips();
  draw();
};
fillPage();
dark.onchange();
