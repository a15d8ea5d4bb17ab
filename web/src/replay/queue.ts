// Workers by the time at which each is due, and then by number. A binary heap.

export class Queue {
  size = 0;
  private readonly times: Float64Array;
  private readonly workers: Uint32Array;

  constructor(most: number) {
    [this.times, this.workers] = [new Float64Array(most), new Uint32Array(most)];
  }

  get firstTime(): number {
    return this.times[0];
  }

  add(time: number, worker: number): void {
    let at = this.size++;
    while (at > 0 && !this.comesBefore((at - 1) >> 1, time, worker)) at = this.move((at - 1) >> 1, at);
    this.times[at] = time;
    this.workers[at] = worker;
  }

  take(): number {
    const first = this.workers[0];
    const time = this.times[--this.size];
    const worker = this.workers[this.size];
    let at = 0;
    for (let child = 1; child < this.size; child = 2 * at + 1) {
      if (child + 1 < this.size && this.comesBefore(child + 1, this.times[child], this.workers[child])) child++;
      if (!this.comesBefore(child, time, worker)) break;
      at = this.move(child, at);
    }
    this.times[at] = time;
    this.workers[at] = worker;
    return first;
  }

  private comesBefore(at: number, time: number, worker: number): boolean {
    return this.times[at] < time || (this.times[at] === time && this.workers[at] < worker);
  }

  private move(from: number, to: number): number {
    this.times[to] = this.times[from];
    this.workers[to] = this.workers[from];
    return from;
  }
}
