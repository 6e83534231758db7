/**
 * @typedef {import("./grid.js").Span} Span
 * @typedef {import("./grid.js").Booking} Booking
 * @typedef {Span & {nodes: number, colour: string, label: string, booking?: Booking}} Taking Of some nodes of one site.
 * @typedef {Taking & {offset: number}} Brick It lies `offset` nodes up.
 */

/**
 * Lays each as low as it can lie on those that began before it.
 * @param {Taking[]} takings
 * @returns {Brick[]}
 */
export function stack(takings) {
  const bricks = takings.map((taking) => ({ ...taking, offset: 0 })).sort((one, other) => one.start - other.start);
  /** @type {Brick[]} Those that are still under way, from the bottom up. */
  let open = [];
  for (const brick of bricks) {
    open = open.filter((below) => below.end > brick.start);
    let index = 0;
    for (; index < open.length && open[index].offset < brick.offset + brick.nodes; ++index) {
      brick.offset = open[index].offset + open[index].nodes;
    }
    open.splice(index, 0, brick);
  }
  return bricks;
}

/**
 * @param {import("./grid.js").Load} load
 * @param {Span} span
 * @returns {number} The most nodes that are taken at any instant of the span.
 */
export function peakOf(load, { start, end }) {
  return load.reduce((peak, step) => (step.start < end && step.end > start ? Math.max(peak, step.nodes) : peak), 0);
}
