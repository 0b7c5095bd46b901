// The embedded data, with what the views derive from it, and the step that is chosen in all of them.

const program = JSON.parse(byId("data").textContent);
/** A group takes the colour of the first of these that it has. */
const tints = ["product", "ordered", "fold", "sweep", "pack"];
const tintOf = (member) => (tints.includes(member.kind) ? member.kind : "ordered");

for (const kernel of program.kernels) {
  kernel.tint = tints.find((tint) => kernel.members.some((member) => tintOf(member) === tint));
  kernel.steps = [];
}
program.steps.forEach((step, number) => {
  Object.assign(step, { number, kernel: program.kernels[step.kernel], readers: [] });
  step.name = step.label || step.kernel.members.map((member) => member.kind).join(", ");
  step.sources = step.sources.map((source) => program.steps[source]);
  for (const source of step.sources) source.readers.push(step);
  step.kernel.steps.push(step);
});

const secondsOf = (steps) => sum(steps.map((step) => step.seconds));
const busySeconds = secondsOf(program.steps);
const runSeconds = Math.max(0, most(program.tasks.map((task) => task.end)));

const choice = {
  step: null,
  views: [],
  set(step) {
    this.step = step;
    for (const view of this.views) view(step);
  },
};
