// The part of the ES2022 library that programs may use.
// Each declaration takes no more than TypeScript's own does, and returns the same type.

interface Object {
  toString(): string;
  hasOwnProperty(key: string | number): boolean;
}

interface Function {
  readonly length: number;
  readonly name: string;
  readonly prototype: any;
}

interface Boolean {
  valueOf(): boolean;
}

interface Number {
  toString(radix?: number): string;
  toFixed(digits?: number): string;
  toPrecision(digits?: number): string;
  toExponential(digits?: number): string;
  toLocaleString(locale?: string): string;
  valueOf(): number;
}

interface String {
  readonly length: number;
  at(index: number): string | undefined;
  charAt(index: number): string;
  charCodeAt(index: number): number;
  codePointAt(index: number): number | undefined;
  concat(...others: string[]): string;
  endsWith(part: string, end?: number): boolean;
  includes(part: string, start?: number): boolean;
  indexOf(part: string, start?: number): number;
  lastIndexOf(part: string, start?: number): number;
  localeCompare(other: string, locale?: string): number;
  match(pattern: string | RegExp): RegExpMatchArray | null;
  matchAll(pattern: RegExp): IterableIterator<RegExpExecArray>;
  normalize(form?: string): string;
  padEnd(length: number, filler?: string): string;
  padStart(length: number, filler?: string): string;
  repeat(count: number): string;
  replace(pattern: string | RegExp, by: string): string;
  replace(pattern: string | RegExp, by: (match: string, ...groups: any[]) => string): string;
  replaceAll(pattern: string | RegExp, by: string): string;
  replaceAll(pattern: string | RegExp, by: (match: string, ...groups: any[]) => string): string;
  search(pattern: string | RegExp): number;
  slice(start?: number, end?: number): string;
  split(separator: string | RegExp, limit?: number): string[];
  startsWith(part: string, start?: number): boolean;
  substr(start: number, length?: number): string;
  substring(start: number, end?: number): string;
  toLocaleLowerCase(): string;
  toLocaleUpperCase(): string;
  toLowerCase(): string;
  toUpperCase(): string;
  trim(): string;
  trimEnd(): string;
  trimStart(): string;
  valueOf(): string;
}

interface Array<T> {
  length: number;
  at(index: number): T | undefined;
  concat(...items: (T | T[])[]): T[];
  entries(): IterableIterator<[number, T]>;
  every<S>(test: (item: T, index: number, all: T[]) => item is S): this is S;
  every(test: (item: T, index: number, all: T[]) => unknown): boolean;
  fill(item: T, start?: number, end?: number): this;
  filter<S>(test: (item: T, index: number, all: T[]) => item is S): S[];
  filter(test: (item: T, index: number, all: T[]) => unknown): T[];
  find<S>(test: (item: T, index: number, all: T[]) => item is S): S | undefined;
  find(test: (item: T, index: number, all: T[]) => unknown): T | undefined;
  findIndex(test: (item: T, index: number, all: T[]) => unknown): number;
  flatMap<U>(change: (item: T, index: number, all: T[]) => U | U[]): U[];
  forEach(visit: (item: T, index: number, all: T[]) => void): void;
  includes(item: T, start?: number): boolean;
  indexOf(item: T, start?: number): number;
  join(separator?: string): string;
  keys(): IterableIterator<number>;
  lastIndexOf(item: T, start?: number): number;
  map<U>(change: (item: T, index: number, all: T[]) => U): U[];
  pop(): T | undefined;
  push(...items: T[]): number;
  reduce(add: (sum: T, item: T, index: number, all: T[]) => T): T;
  reduce(add: (sum: T, item: T, index: number, all: T[]) => T, first: T): T;
  reduce<U>(add: (sum: U, item: T, index: number, all: T[]) => U, first: U): U;
  reduceRight(add: (sum: T, item: T, index: number, all: T[]) => T): T;
  reduceRight(add: (sum: T, item: T, index: number, all: T[]) => T, first: T): T;
  reduceRight<U>(add: (sum: U, item: T, index: number, all: T[]) => U, first: U): U;
  reverse(): T[];
  shift(): T | undefined;
  slice(start?: number, end?: number): T[];
  some(test: (item: T, index: number, all: T[]) => unknown): boolean;
  sort(compare?: (left: T, right: T) => number): this;
  splice(start: number, count?: number): T[];
  splice(start: number, count: number, ...items: T[]): T[];
  unshift(...items: T[]): number;
  values(): IterableIterator<T>;
}

interface IterableIterator<T> extends Iterable<T> {}

interface Set<T> extends Iterable<T> {
  readonly size: number;
  add(item: T): this;
  clear(): void;
  delete(item: T): boolean;
  forEach(visit: (item: T, same: T, all: Set<T>) => void): void;
  has(item: T): boolean;
  keys(): IterableIterator<T>;
  values(): IterableIterator<T>;
}

interface Map<K, V> extends Iterable<[K, V]> {
  readonly size: number;
  clear(): void;
  delete(key: K): boolean;
  entries(): IterableIterator<[K, V]>;
  forEach(visit: (value: V, key: K, all: Map<K, V>) => void): void;
  get(key: K): V | undefined;
  has(key: K): boolean;
  keys(): IterableIterator<K>;
  set(key: K, value: V): this;
  values(): IterableIterator<V>;
}

interface RegExp {
  readonly source: string;
  lastIndex: number;
  exec(text: string): RegExpExecArray | null;
  test(text: string): boolean;
}

interface RegExpMatchArray extends Array<string> {
  index?: number;
  input?: string;
}

interface RegExpExecArray extends RegExpMatchArray {
  index: number;
  input: string;
}

interface Error {
  name: string;
  message: string;
  stack?: string;
}

interface Date {
  getDate(): number;
  getDay(): number;
  getFullYear(): number;
  getHours(): number;
  getMinutes(): number;
  getMonth(): number;
  getSeconds(): number;
  getTime(): number;
  toISOString(): string;
}

// The types of the global values. Programs cannot name them.

interface Math {
  readonly E: number;
  readonly LN10: number;
  readonly LN2: number;
  readonly LOG10E: number;
  readonly LOG2E: number;
  readonly PI: number;
  readonly SQRT1_2: number;
  readonly SQRT2: number;
  abs(x: number): number;
  acos(x: number): number;
  acosh(x: number): number;
  asin(x: number): number;
  asinh(x: number): number;
  atan(x: number): number;
  atan2(y: number, x: number): number;
  atanh(x: number): number;
  cbrt(x: number): number;
  ceil(x: number): number;
  clz32(x: number): number;
  cos(x: number): number;
  cosh(x: number): number;
  exp(x: number): number;
  expm1(x: number): number;
  floor(x: number): number;
  fround(x: number): number;
  hypot(...xs: number[]): number;
  imul(x: number, y: number): number;
  log(x: number): number;
  log10(x: number): number;
  log1p(x: number): number;
  log2(x: number): number;
  max(...xs: number[]): number;
  min(...xs: number[]): number;
  pow(x: number, y: number): number;
  random(): number;
  round(x: number): number;
  sign(x: number): number;
  sin(x: number): number;
  sinh(x: number): number;
  sqrt(x: number): number;
  tan(x: number): number;
  tanh(x: number): number;
  trunc(x: number): number;
}

interface JSON {
  parse(text: string): any;
  stringify(value: any, replacer?: null, indent?: string | number): string;
}

interface ArrayConstructor {
  new (length?: number): any[];
  new <T>(length: number): T[];
  new <T>(...items: T[]): T[];
  (length?: number): any[];
  <T>(...items: T[]): T[];
  from<T>(items: Iterable<T>): T[];
  from<T>(items: { length: number }): T[];
  from<T, U>(items: Iterable<T>, change: (item: T, index: number) => U): U[];
  from<T, U>(items: { length: number }, change: (item: T, index: number) => U): U[];
  isArray(value: any): value is any[];
  of<T>(...items: T[]): T[];
}

interface BooleanConstructor {
  (value?: unknown): boolean;
}

interface DateConstructor {
  (): string;
  new (): Date;
  new (time: number | string): Date;
  new (year: number, month: number, day?: number, hours?: number, minutes?: number): Date;
  now(): number;
}

interface ErrorConstructor {
  new (message?: string): Error;
  (message?: string): Error;
}

interface MapConstructor {
  new (): Map<any, any>;
  new <K, V>(entries?: Iterable<[K, V]> | null): Map<K, V>;
}

interface NumberConstructor {
  (value?: any): number;
  readonly EPSILON: number;
  readonly MAX_SAFE_INTEGER: number;
  readonly MAX_VALUE: number;
  readonly MIN_SAFE_INTEGER: number;
  readonly MIN_VALUE: number;
  readonly NEGATIVE_INFINITY: number;
  readonly POSITIVE_INFINITY: number;
  isFinite(value: unknown): boolean;
  isInteger(value: unknown): boolean;
  isNaN(value: unknown): boolean;
  isSafeInteger(value: unknown): boolean;
  parseFloat(text: string): number;
  parseInt(text: string, radix?: number): number;
}

interface ObjectConstructor {
  (): any;
  (value: any): any;
  entries<T>(object: { [key: string]: T } | T[]): [string, T][];
  fromEntries<T>(entries: Iterable<[string | number, T]>): { [key: string]: T };
  is(left: any, right: any): boolean;
  keys(object: {}): string[];
  values<T>(object: { [key: string]: T } | T[]): T[];
}

interface RegExpConstructor {
  new (pattern: string | RegExp, flags?: string): RegExp;
  (pattern: string | RegExp, flags?: string): RegExp;
}

interface SetConstructor {
  new <T>(items?: Iterable<T> | null): Set<T>;
}

interface StringConstructor {
  (value?: any): string;
  fromCharCode(...codes: number[]): string;
  fromCodePoint(...codes: number[]): string;
}

declare const Array: ArrayConstructor;
declare const Boolean: BooleanConstructor;
declare const Date: DateConstructor;
declare const Error: ErrorConstructor;
declare const Infinity: number;
declare const JSON: JSON;
declare const Map: MapConstructor;
declare const Math: Math;
declare const NaN: number;
declare const Number: NumberConstructor;
declare const Object: ObjectConstructor;
declare const RangeError: ErrorConstructor;
declare const RegExp: RegExpConstructor;
declare const Set: SetConstructor;
declare const String: StringConstructor;
declare const TypeError: ErrorConstructor;
declare const console: { log(...values: any[]): void };
declare function isFinite(x: number): boolean;
declare function isNaN(x: number): boolean;
declare function parseFloat(text: string): number;
declare function parseInt(text: string, radix?: number): number;
