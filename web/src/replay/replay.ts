// Runs a model again, in simulated time. It follows src/analysis/explain/replay.cpp, and must give the same times.
import type { Model } from "../data/model";
import { largest } from "../model/lists";
import { Queue } from "./queue";

// An operation's traits are its kind, its readings from bit 4, and two flags.
const [
  work,
  delay,
  displaced,
  unknownWait,
  waking,
  give,
  take,
  acquire,
  acquireShared,
  release,
  nextJob,
  stop,
  finish,
] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
export const [usual, strict] = [16, 32];
const [wakesAsUsual, mayBeWait] = [64, 128];
const nobody = -1;

export interface Conditions {
  factors: Float32Array; // By mix.
  processors: number;
  reading: number;
  unknownFactor: number;
  isAlone: boolean;
}

// Gets the new critical path from its end. `time` is what the piece would take on a processor of its own.
export type PathVisitor = (lane: number, mix: number, from: number, to: number, time: number) => void;

// Lists of the workers that wait for each counter or lock, linked by `Replay.next`.
class Waiters {
  readonly count: Int32Array; // For a lock its holders, or -1 for a writer.
  readonly first: Int32Array;
  readonly last: Int32Array;

  constructor(size: number) {
    [this.count, this.first, this.last] = [
      new Int32Array(size),
      new Int32Array(size).fill(nobody),
      new Int32Array(size),
    ];
  }
}

export class Replay {
  now = 0;
  private worked = 0;
  private finishedAt = nobody;
  private suspects: number[] = [];
  private readonly able: number[];
  private readonly running: Queue;
  private readonly sleeping: Queue;
  private readonly counters: Waiters;
  private readonly locks: Waiters;
  private readonly turns: Uint32Array;
  // By worker.
  private readonly at: Uint32Array;
  private readonly next: Int32Array;
  private readonly isBlocked: Uint8Array;
  private readonly hasBlocked: Uint8Array;
  // By operation: the one that let it go on, and when and by whom it was begun.
  private readonly trail?: { after: Int32Array; began: Float64Array; worker: Int32Array };

  constructor(
    private readonly model: Model,
    private readonly conditions: Conditions,
    keepsPath = false,
  ) {
    const workers = model.starts.length;
    this.able = [...model.starts.keys()];
    [this.running, this.sleeping] = [new Queue(workers), new Queue(workers)];
    [this.counters, this.locks] = [new Waiters(model.counters), new Waiters(model.locks)];
    this.turns = new Uint32Array(model.pools.length);
    [this.at, this.next] = [model.starts.slice(), new Int32Array(workers)];
    [this.isBlocked, this.hasBlocked] = [new Uint8Array(workers), new Uint8Array(workers)];
    const blank = (): Int32Array => new Int32Array(model.traits.length).fill(nobody);
    if (keepsPath) this.trail = { after: blank(), began: new Float64Array(model.traits.length), worker: blank() };
  }

  // For at most that many turns. Returns whether the run is over.
  run(turns: number): boolean {
    while (turns-- > 0) {
      while (this.able.length > 0) if (this.advance(this.able.pop() as number)) return true;
      if (this.running.size + this.sleeping.size === 0 && !this.breakDeadlock()) return true;
      if (this.able.length === 0) this.passTime();
    }
    return false;
  }

  walkPath(visit: PathVisitor): void {
    if (this.trail === undefined) return;
    const { traits, subjects } = this.model;
    const { after, began, worker } = this.trail;
    let until = this.now;
    // A deadlock that was broken may have left a loop.
    for (let at = this.finishedAt, left = traits.length; at >= 0 && left-- > 0 && this.kindOf(at) !== stop;) {
      if (this.kindOf(at) < waking && traits[at] & this.conditions.reading) {
        const from = worker[at] === nobody ? until : Math.min(began[at], until);
        visit(Math.max(worker[at], 0), subjects[at], from, until, this.lengthOf(at));
        until = from;
      }
      // The same job begins after another's end, and its own step before stands for some other worker's.
      const isJump = after[at] !== nobody;
      at = isJump ? after[at] : at - 1;
      if (isJump && this.kindOf(at) === nextJob) at--;
    }
  }

  private kindOf(at: number): number {
    return this.model.traits[at] & 15;
  }

  private lengthOf(at: number): number {
    const { factors, unknownFactor } = this.conditions;
    const factor = factors[this.model.subjects[at]];
    const isUnknown = this.kindOf(at) === unknownWait || this.model.traits[at] & mayBeWait;
    return this.model.times[at] * (isUnknown ? Math.min(factor, unknownFactor) : factor);
  }

  // Until it must wait. Returns whether the run is over.
  private advance(worker: number): boolean {
    const { traits, subjects, values, pools } = this.model;
    for (; ; this.at[worker]++) {
      const at = this.at[worker];
      if (!(traits[at] & this.conditions.reading)) continue;
      const subject = subjects[at];
      switch (traits[at] & 15) {
        case waking:
          if (!this.hasBlocked[worker]) continue;
          return this.spend(worker, this.sleeping, this.now + this.model.times[at]);
        case work:
          return this.spend(worker, this.running, this.worked + this.lengthOf(at));
        case displaced:
          if (this.conditions.isAlone) continue;
          return this.spend(worker, this.sleeping, this.now + this.lengthOf(at));
        case delay:
        case unknownWait:
          return this.spend(worker, this.sleeping, this.now + this.lengthOf(at));
        case give:
          this.give(subject, at);
          continue;
        case take:
          if (this.counters.count[subject] >= values[at]) continue;
          this.waitFor(subject, worker);
          return false;
        case acquire:
        case acquireShared:
          if (this.acquire(subject, worker)) continue;
          return false;
        case release:
          this.release(subject, at);
          continue;
        case nextJob:
          this.at[worker] = pools[subject][this.turns[subject]++];
          if (this.trail) this.trail.after[this.at[worker]] = at;
          continue;
        case finish:
          this.finishedAt = at;
          return true;
        default:
          return false;
      }
    }
  }

  private spend(worker: number, queue: Queue, due: number): false {
    const at = this.at[worker]++;
    this.hasBlocked[worker] = 0;
    if (this.trail) {
      this.trail.began[at] = this.now;
      this.trail.worker[at] = worker;
    }
    queue.add(due, worker);
    return false;
  }

  private wakeFirst({ first }: Waiters, subject: number, by: number): void {
    const worker = first[subject];
    first[subject] = this.next[worker];
    const at = this.at[worker]++;
    if (this.trail) this.trail.after[at] = by;
    this.isBlocked[worker] = 0;
    this.hasBlocked[worker] = 1;
    const { traits, usualWaking } = this.model;
    if (traits[at] & wakesAsUsual && usualWaking > 0) this.sleeping.add(this.now + usualWaking, worker);
    else this.able.push(worker);
  }

  private wantedBy(worker: number): number {
    return this.model.values[this.at[worker]];
  }

  // In order of the counts that they want. Nearly always it wants as much as the last, or more.
  private waitFor(counter: number, worker: number): void {
    const { first, last } = this.counters;
    const wanted = this.wantedBy(worker);
    let before = first[counter] !== nobody && wanted >= this.wantedBy(last[counter]) ? last[counter] : nobody;
    let after = before === nobody ? first[counter] : this.next[before];
    for (; after !== nobody && this.wantedBy(after) <= wanted; after = this.next[after]) before = after;
    this.isBlocked[worker] = 1;
    this.next[worker] = after;
    if (before === nobody) first[counter] = worker;
    else this.next[before] = worker;
    if (after === nobody) last[counter] = worker;
  }

  private give(counter: number, by: number): void {
    const { count, first } = this.counters;
    count[counter]++;
    while (first[counter] !== nobody && this.wantedBy(first[counter]) <= count[counter])
      this.wakeFirst(this.counters, counter, by);
  }

  private canHave(lock: number, worker: number): boolean {
    const holders = this.locks.count[lock];
    return this.kindOf(this.at[worker]) === acquireShared ? holders >= 0 : holders === 0;
  }

  private grant(lock: number, worker: number): void {
    const { count } = this.locks;
    const isShared = this.kindOf(this.at[worker]) === acquireShared;
    count[lock] += count[lock] > 0 || (count[lock] === 0 && isShared) ? 1 : -1;
  }

  private acquire(lock: number, worker: number): boolean {
    if (this.canHave(lock, worker)) {
      this.grant(lock, worker);
      return true;
    }
    const { first, last } = this.locks;
    this.isBlocked[worker] = 1;
    this.next[worker] = nobody;
    if (first[lock] === nobody) first[lock] = worker;
    else this.next[last[lock]] = worker;
    last[lock] = worker;
    return false;
  }

  private passOn(lock: number, by: number): void {
    this.grant(lock, this.locks.first[lock]);
    this.wakeFirst(this.locks, lock, by);
  }

  private release(lock: number, by: number): void {
    const { count, first } = this.locks;
    count[lock] -= Math.sign(count[lock]);
    while (first[lock] !== nobody && this.canHave(lock, first[lock])) this.passOn(lock, by);
  }

  private breakDeadlock(): boolean {
    const subjectOf = (worker: number): number => this.model.subjects[this.at[worker]];
    const isAtLock = (worker: number): boolean => this.kindOf(this.at[worker]) !== take;
    this.suspects = this.suspects.filter((worker) => this.isBlocked[worker]);
    if (!this.suspects.some(isAtLock)) this.suspects = [...this.at.keys()].filter((worker) => this.isBlocked[worker]);
    const atLock = this.suspects.find(isAtLock);
    // Otherwise the one that is nearest to having what it needs.
    const worker = atLock ?? largest(this.suspects, (one) => this.counters.count[subjectOf(one)] - this.wantedBy(one));
    if (worker === undefined) return false;
    if (atLock !== undefined) this.passOn(subjectOf(worker), nobody);
    else this.wakeFirst(this.counters, subjectOf(worker), nobody);
    return true;
  }

  private passTime(): void {
    const { running, sleeping } = this;
    const { processors } = this.conditions;
    const slowness = running.size > processors ? running.size / (processors * this.model.supply) : 1;
    const workEnds = running.size === 0 ? Infinity : this.now + Math.max(running.firstTime - this.worked, 0) * slowness;
    const wakes = sleeping.size > 0 && sleeping.firstTime < workEnds;
    this.worked = wakes ? this.worked + (sleeping.firstTime - this.now) / slowness : running.firstTime;
    this.now = wakes ? sleeping.firstTime : workEnds;
    this.able.push((wakes ? sleeping : running).take());
  }
}
