"""What typescript_crossings.py crosses: types, values, operators, contexts and uses.

In a template, `@` is an expression, `#` a type, `FN` a callback, `TEST` a condition that narrows
`x`, and `USE` a statement that uses `z`. The variables `x` and `y` have the types `X` and `Y` from
the table, and `c` is a boolean.
"""


def _rows(text: str) -> list[str]:
    """The entries of a table, which are apart by line breaks or by two spaces."""
    return [entry for line in text.splitlines() for entry in line.strip().split("  ") if entry]


DECLARATIONS = """
interface User { readonly id: number; name: string; boss?: User }
interface Admin extends User { level: 1 | 2 }
interface Box<T> { value: T; put(value: T): void }
interface Sink<T> { take: (value: T) => void }
type Shape = { k: "a"; v: number } | { k: "b"; v: string; w?: boolean };
declare enum Color { Red = 0, Green = 1 }
declare enum Mode { On = "on", Off = "off" }
declare class Animal {
  constructor(name: string); name: string; protected age: number; private tag: string;
  get size(): number; static count: number;
}
declare class Dog extends Animal { bark(): void }
declare abstract class Base { abstract run(): number }
declare function same<T>(value: T): T;
declare function both<T>(a: T, b: T): T[];
declare function sized<T extends { length: number }>(value: T): T;
declare function field<T, K extends keyof T>(owner: T, key: K): T[K];
declare function apply<T, U>(value: T, change: (value: T) => U): U;
declare function over(a: string): string;
declare function over(a: "a"): number;
declare function over(a: number, b?: boolean): boolean;
declare function isText(value: unknown): value is string;
declare function isUser(value: unknown): value is User;
declare function check(value: unknown): asserts value;
declare function fail(): never;
"""

TYPE_PARAMETERS = {"T": "T", "U": "U extends string", "V": "V extends { a: number }"}

TYPES = _rows("""
    number  string  boolean  bigint  symbol  any  unknown  never  void  null  undefined  object  {}
    number  string  number[]  string[]  1  "a"  true  1 | 2  "a" | "b"  0 | "" | null
    number | string  number | undefined  string | null  boolean | undefined  number | bigint
    string | string[]  number[] | string[]  number[] | undefined  number[] | null  any[]  unknown[]
    never[]  boolean[]  number[][]  (number | string)[]  (number | undefined)[]  readonly number[]
    readonly string[]  User[]  Shape[]  [string, number][]  []  [number]  [number, string]
    [number, number] | undefined  readonly [number, number]  [number, string?]
    [string, ...number[]]  { a: number }  { a?: number }  { a: number; b: string }
    { readonly a: number }  { a: string }  { a: number } | { b: string }  { a: number } | undefined
    { a: number } & { b: string }  { length: number }  { a: { b: number | null } }
    { f(n: number): string }  { f?: () => number }  Record<string, number>  Record<number, string>
    Record<"a" | "b", number>  Record<string, number[]> | undefined  Partial<User>  Readonly<User>
    Pick<User, "name">  Omit<User, "id">  Required<User>  keyof User  User["name"]  () => void
    () => number  (n: number) => string  (s: string) => boolean  Function
    (a: number, b: number) => number  (n?: number) => void  (...a: string[]) => number
    ((n: number) => number) | undefined  ((n: number) => void) | ((s: string) => void)
    <P>(p: P) => P  new () => User  typeof Animal  () => Promise<number>  User  User | null  Admin
    Shape  Box<number>  Box<number | string>  Sink<number>  Sink<1>  Color  Color.Red  Mode
    Mode | undefined  Animal  Dog  Base  Animal | User  Dog | string  Map<string, number>
    Map<number, string[]>  ReadonlyMap<string, number>  Set<number>  Set<string> | undefined
    WeakMap<object, number>  Promise<number>  Promise<string> | string  Promise<void>
    Iterable<number>  Generator<number, string, boolean>  AsyncIterable<string>
    IterableIterator<string>  ArrayLike<number>  Date  RegExp  Error  Uint8Array  Number  String
    Object  RegExpMatchArray | null  RegExpExecArray  T  T[]  T | undefined  T | null  U  V  keyof T
    keyof V  Box<T>  (t: T) => T  Map<T, number>
""")

VALUES = _rows("""
    0  1  -1  1.5  1n  ""  "a"  "b"  `a`  true  false  null  undefined  NaN  /a/  []  [1]  ["a"]
    [1, "a"]  [[1]]  [null]  [0, 0]  [] as const  [1, 2] as const  {}  { a: 1 }  { a: "a" }
    { b: "b" }  { a: 1, b: "b" }  { k: "a", v: 1 }  { k: "b", v: 1 }  { id: 1, name: "a" }
    { length: 1 }  { a: 1 } as const  { a: undefined }  { a: null }  Color.Red  Color.Green  Mode.On
    Color  Animal  new Dog("a")  new Set()  new Map()  new Date()  new Array(1)  new Error()
    Promise.resolve(1)  Symbol()  fail()
""")

CALLBACKS = _rows("""
    () => {}  () => 1  p => p  p => p  p => @  p => [p]  p => !p  p => p + 1  p => p.length
    p => p !== undefined  p => p !== null  p => typeof p === "string"  p => ({ a: p })  p => [p, 1]
    (p, q) => p  (p, q) => q  (p, q) => p + q  (p, q) => p - q  (p, q) => [...p, q]  (p, q, r) => r
    (p: #) => p  (p: #, q: #) => q  (p?: #) => 1  (...p) => p  (...p: #[]) => 1  (p): # => @
    ([p, q]) => q  ({ a }) => a  (p = 1) => p  async p => p  function (p) { return p; }
    p => { if (c) return p; }  (p): p is # => c  <P>(p: P) => p  Number  String  Boolean  parseInt
    Math.max  JSON.parse  JSON.stringify  Array.isArray  same  over  isText  isUser  console.log
    Object.keys
""")

BINARY = _rows("""
    +  -  *  /  %  **  <<  >>  >>>  &  |  ^  <  >  <=  >=  ==  !=  ===  !==  &&  ||  ??  in
    instanceof  ,  ===  ||  ??  +
""")

ASSIGNING = _rows("=  =  =  +=  -=  *=  **=  |=  >>>=  &&=  ||=  ??=")

OPERATORS = _rows("""
    -@  +@  ~@  !@  typeof @  void @  delete @  ++@  @--  @!  await @  `${@}`  c ? @ : @  @ ? @ : @
    c ? @ : @  @ as #  @ as #  @ as const  @ satisfies #  @ as unknown as #  @[@]  @[@]  @?.[@]
    @[0]  @[1]  @[2]  @["a"]  @.a  @?.a  @?.a!  @?.a.b  @.b  @.v  @.name  @.length  @?.length  @.age
    @.tag  @.boss?.name  @.value  @.f(@)  @.f?.()  @.put(@)  @.take(@)  @()  @(@)  @(@, @)  @?.(@)
    @(...@)  @<#>(@)  new @()  new @(@)  @`a`  [@]  [@, @]  [@, @]  [...@]  [...@, @]  [...@, ...@]
    [[@], [@]]  [@, @] as const  { a: @ }  { x }  { ...@ }  { ...@, a: @ }  { a: @, ...@ }
    { ...@, ...@ }  { [@]: @ }  [{ a: @ }, { b: @ }]  { f() { return @; } }
    { get a() { return @; } }  { a: @, f() { return this.a; } }  () => @  (() => @)()
    (() => { if (c) return @; return @; })()  (async () => @)()
    (function* () { yield @; yield @; })()  (function* () { yield* @; })()  ((p = @) => p)(@)
    same(@)  same<#>(@)  both(@, @)  sized(@)  field(@, @)  field(@, "a")  apply(@, FN)  over(@)
    over(@, @)  new Set(@)  new Map(@)  new Set<#>(@)  new Map([[@, @]])  new Array<#>(@)
    new Promise(r => r(@))  new Promise<#>(r => r(@))  Promise.all([@, @])  Array.from(@, FN)
    @.map(FN)  @.filter(FN)  @.reduce(FN)  @.reduce(FN, @)  @.sort(FN)  @.flatMap(FN)  @.then(FN)
    @.flat()  Object.entries(@)  Object.values(@)  Object.assign(@, @)  Object.freeze(@)
    Math.max(...@)
""")

TESTS = _rows("""
    x  !x  x === @  x !== @  x == @  x != @  x == null  x === undefined  x !== null  x === y  x && y
    x || y  x ?? y  !!x  typeof x === "string"  typeof x !== "number"  typeof x === "object"
    typeof x === "function"  typeof x === "undefined"  typeof x === "boolean"  typeof x == "bigint"
    Array.isArray(x)  x instanceof Dog  x instanceof Animal  x instanceof Array  x instanceof Error
    x instanceof Map  x instanceof Object  "a" in x  "b" in x  "name" in x  isText(x)  isUser(x)
    x.k === "a"  x.k !== "b"  x?.a  x?.a === 1  x?.a !== undefined  x.a  x.a === @  x.length === 1
    x?.length  x[0]  typeof x.v === "string"  typeof x?.a === "number"  (x = @)  isText(x) === false
""")

CONTEXTS = _rows("""
    const z = @; USE  const z = @; USE  const z = @; USE  const z = @; USE  let z = @; USE
    let z = @; USE  let z = @; USE  var z = @; USE  const z: # = @; USE  let z: # = @; USE
    let z: # = @; z = @; USE  let z; z = @; USE  let z; if (c) z = @; USE
    let z = null; if (c) z = @; USE  let z: #; if (c) z = @; USE
    let z; for (z = @; c; z = @) { USE }  let z = @; while (c) { USE z = @; }
    let z = @; do { z = @; } while (c); USE  let z: # = @; while (c) { USE z = @; }
    let z: # = @; const g = () => { USE }; z = @;
    let z: # = @; try { z = @; fail(); } catch { USE }  let z: #; try { z = @; } finally { USE }
    const z = []; z.push(@); USE  let z = []; z[0] = @; z.push(@); USE
    const z = []; while (c) { USE z.push(@); }  const [z] = @; USE  const [, z] = @; USE
    let [z = @] = @; USE  const [, ...z] = @; USE  const [[z]] = @; USE  const { a: z } = @; USE
    let { a: z = @ } = @; USE  const { a, ...z } = @; USE  const { length: z } = @; USE
    let z = @; [z] = @; USE  let z = @; ({ a: z } = @); USE  let z = @; [z, x] = [x, z]; USE
    for (const z of @) { USE }  for (const [, z] of @) { USE }  for (const z in @) { USE }
    for (const k in x) { const z = x[k]; USE }  for await (const z of @) { USE }
    try { fail(); } catch (z) { USE }  const g = (z = @) => { USE };
    const g = (z: # = @) => { USE };  const g = (z?: #) => { USE };
    const g = ({ a: z }: #) => { USE };  const g = (...z: #) => { USE };  const g: # = z => { USE };
    x.forEach(z => { USE });  apply(@, z => { USE });  function g() { return @; } const z = g(); USE
    function g() { if (c) return @; } let z = g(); USE  function g(): # { return @; }
    function g(): # { if (c) return @; }  function g(): # { }
    async function g(): Promise<#> { return @; }  async function g(): # { return @; }
    function* g(): Generator<#> { yield @; }  function* g(): # { yield @; }
    function g(p: #): p is # { return c; }
    function g(): number { switch (x) { case @: return 1; case @: return 2; } }  if (@) {}
    while (@) {}  throw @;  switch (@) { case @: }  const z: # = @;  const z: # = @;  x = @;  x = y;
    class K { a = @; } const z = new K().a; USE  class K { readonly a = @; } let z = new K().a; USE
    class K { a: #; constructor() { if (c) this.a = @; } }  class K { a: #; }
    class K { static a: # = @; }  class K { constructor(public a: #) {} } const z: # = new K(@);
    class K<P> { constructor(public a: P) {} } const z = new K(@).a; USE
    class K { a?: #; m() { if (this.a) { const z = this.a; USE } } }
    class K { get a(): # { return @; } set a(p: #) {} }  class K extends Animal { name: # = @; }
    class K extends Base { run() { return @; } }
    class K implements Box<#> { value = @; put(p: #) {} }
    class K extends Dog { constructor() { super(@); } }  class K extends x {}
    interface I extends User { name: # }  interface I { [key: string]: #; a: # }
    type A<P extends #> = P[]; let z: A<#>;  type A = #["a"]; const z: A = @; USE
    type A = keyof #; const z: A = @; USE  type A = # & #; const z = x as A; USE
    let z: Record<#, #> = @; USE  let z: typeof x = @; USE  if (TEST) { const z = x; USE }
    if (TEST) { const z = x; USE }  if (TEST) return; const z = x; USE
    if (TEST) return; let z = x; USE  if (TEST && TEST) { const z = x; USE }
    if (TEST || TEST) return; const z = x; USE
    if (TEST) {} else if (TEST) {} else { const z = x; USE }  if (TEST) { x = @; } const z = x; USE
    while (TEST) { x = @; } const z = x; USE  const k = TEST; if (k) { const z = x; USE }
    if (TEST) { const g = () => { const z = x; USE }; }  if (TEST) { const z = x.a; USE }
    if (TEST) { const z = x.v; USE }  check(TEST); const z = x; USE
    if (TEST) fail(); const z = x; USE  const z = (TEST) ? x : y; USE  const z = (TEST) && x; USE
    switch (x) { case @: break; default: const z = x; USE }
    switch (x) { case @: case @: { const z = x; USE } }
    switch (typeof x) { case "string": case "object": break; default: { const z = x; USE } }
    switch (x.k) { case "a": { const z = x.v; USE } }  const { k, v: z } = x; if (k === "a") { USE }
    x = @; const z = x; USE  x.a = @; const z = x.a; USE  x[0] = @; const z = x[0]; USE  x[@] = @;
""")

USES = _rows("""
    const u: # = z;  const u: # = z;  const u: # = z;  const u: X = z;  const u: Y = z;  x = z;
    y = z;  z = @;  z = @;  z = x;  z = y;  z === @;  z === @;  z === y;  z as #;  z + 1;  z * 2;
    z < 1;  z++;  z.length;  z.a;  z.b;  z.a = @;  z.a.toFixed();  z.name;  z.toString();
    z.toFixed();  z.charAt(0);  z[0];  z[1];  z[2];  z[0] = @;  z[0].length;  z[0] * 2;  z[0] === @;
    z["q"];  z.push(@);  z.push(@);  z();  z(@);  z.add(@);  z.has(@);  z.then(p => p * 2);  [...z];
    for (const u of z) u * 2;  if (z) {}  if (!z) z === @;  if (z) z.length;  z?.length;  z ?? 1;
    const u: never = z;  delete z.a;  const u: {} = z;  const u: object = z;  const u: number = z;
    const u: string = z;  const u: boolean = z;  const u: number[] = z;  const u: string[] = z;
    const u: 1 = z;  const u: "a" = z;  const u: true = z;
""")
