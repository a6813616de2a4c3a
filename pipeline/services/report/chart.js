const MARGIN = { left: 52, right: 6, title: 24, axis: 22 };
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440];
const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const day = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
const stamp = (time) => new Date(time * 1000).toISOString().slice(0, time % 60 ? 19 : 16).replace("T", " ");
const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${+(ms / 1000).toPrecision(6)} s`);

function lengthOf(seconds) {
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const [name, size] = units.find(([, size]) => seconds % size === 0);
  return `${seconds / size} ${name}`;
}

// Half of it is a round number too.
function roundAbove(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  const factors = power > 1 ? [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10] : [1, 2, 4, 6, 8, 10];
  return +(factors.find((factor) => factor * power >= value) * power).toPrecision(2);
}

function timeTicks(start, end, most) {
  const least = (end - start) / most;
  const gap = 60 * (TICK_MINUTES.find((minutes) => minutes * 60 >= least) ?? Math.ceil(least / 86400) * 1440);
  const ticks = [];
  for (let time = Math.ceil(start / gap) * gap; time <= end; time += gap) {
    const label = time % 86400 ? stamp(time).slice(11) : day.format(time * 1000);
    ticks.push([time, gap > 60 * 86400 ? stamp(time).slice(0, 7) : label]);
  }
  return ticks;
}

// Panels on one axis of time. Only numbers and our own words go into the markup.
function drawChart(holder, [origin, step, steps], [requests, errors, p95 = []], incidents) {
  const width = holder.clientWidth, right = width - MARGIN.right, end = origin + step * steps;
  const x = (time) => MARGIN.left + ((right - MARGIN.left) * (time - origin)) / (end - origin);
  const edge = (index) => x(origin + index * step).toFixed(1);
  const per = lengthOf(step);
  const panels = [
    { kind: "requests", title: `Requests in each ${per}`, values: requests, height: 110 },
    hasStatus && { kind: "errors", title: `Errors in each ${per}`, values: errors, height: 70 },
    p95.length && { kind: "latency", title: `Highest p95 in each ${per}`, values: p95, height: 70 },
  ].filter(Boolean);

  let markup = "", floor = 0;
  for (const { kind, title, values, height } of panels) {
    const isLatency = kind === "latency", top = floor + MARGIN.title + 6;
    const most = roundAbove(Math.max(isLatency ? 0.01 : 2, ...values));
    floor = top + height;
    // One error beside thousands still shows.
    const y = (value) => (floor - (value && Math.max((height * value) / most, 1.5))).toFixed(1);
    markup += `<text class="title" x="${MARGIN.left}" y="${top - 8}">${title}</text>`;
    for (const level of [0, most / 2, most]) {
      const label = isLatency && level ? duration(level) : compact.format(level);
      markup += `<line x1="${MARGIN.left}" x2="${right}" y1="${y(level)}" y2="${y(level)}"/>`;
      markup += `<text x="${MARGIN.left - 6}" y="${y(level)}" dy="4" text-anchor="end">${label}</text>`;
    }
    const path = values.map((value, index) => {
      const joins = !isLatency || values[index - 1] >= 0;
      return value < 0 ? "" : `${joins ? "V" : `M${edge(index)} `}${y(value)}H${edge(index + 1)}`;
    });
    const outline = isLatency ? path.join("") : `M${edge(0)} ${floor}${path.join("")}V${floor}`;
    // One path, so that incidents at the same time are no darker than one.
    const shade = incidents.map(([, from, to]) => {
      const left = x(Math.max(from, origin)), wide = Math.max(x(Math.min(to, end)) - left, 3);
      return `M${left} ${top}h${wide}v${height}h${-wide}z`;
    });
    markup += `<path class="${kind}" d="${outline}"/>`;
    if (shade.length) markup += `<path class="incident" d="${shade.join("")}"/>`;
  }
  for (const [time, label] of timeTicks(origin, end, (right - MARGIN.left) / 64)) {
    const anchor = x(time) > right - 20 ? "end" : "middle";
    markup += `<line x1="${x(time)}" x2="${x(time)}" y1="${floor}" y2="${floor + 4}"/>`;
    markup += `<text x="${x(time)}" y="${floor + 17}" text-anchor="${anchor}">${label}</text>`;
  }
  const name = panels.map(({ title }) => title).join(". ");
  holder.innerHTML = `<svg role="img" aria-label="${name}" viewBox="0 0 ${width} ${floor + MARGIN.axis}">
    ${markup}<line class="cursor" x1="-9" x2="-9" y1="${MARGIN.title}" y2="${floor}"/></svg>
    <output>Times are UTC. Point at the chart for its figures.</output>`;

  const svg = holder.firstChild;
  svg.onpointermove = svg.onpointerdown = (event) => {
    const along = (event.clientX - svg.getBoundingClientRect().left - MARGIN.left) / (right - MARGIN.left);
    const index = Math.max(0, Math.min(Math.floor(along * steps), steps - 1));
    const [count, failed = 0] = [requests[index], errors[index]];
    const facts = [`${whole.format(count)} requests`];
    if (hasStatus) facts.push(`${whole.format(failed)} errors`);
    if (failed) facts.push(`${+((100 * failed) / count).toPrecision(3)}%`);
    if (p95[index] >= 0) facts.push(`p95 ${duration(p95[index])}`);
    holder.lastChild.value = `${stamp(origin + index * step)} UTC: ${facts.join(" · ")}`;
    for (const name of ["x1", "x2"]) svg.lastChild.setAttribute(name, edge(index + 0.5));
  };
}
