// What the API answers; schema/schemas/ has the whole of it.
type Verdict = "invalid" | "fail" | "error" | "unsupported" | "inconclusive" | "pass";
type Value = string | Value[] | { hex: string; whole_bytes?: number };
type Values = Record<string, Value>;
type Query = Record<string, string | number | null | undefined>;
type Child = Node | string | number | null | undefined | false | Child[];
type Scope = { repository?: string | null; branch?: string | null };
type Metric = "median_ns" | "instructions_per_input" | "vgprs" | "sgprs" | "lds_bytes" | "scratch_bytes";

interface Counterexample {
  args: Values;
  expected?: Values;
  actual?: Values;
  unspecified?: Values;
  expected_poison?: Values;
  actual_poison?: Values;
  first_difference?: { name: string; index: number; bits: number };
}

interface Result {
  target: string;
  verdict: Verdict;
  llvm?: string;
  machine?: string;
  executor?: string;
  evidence?: string;
  stage?: string;
  reason?: string;
  message?: string;
  pass?: string;
  bound?: string;
  proof?: string;
  coverage?: { ways: number; taken: number; steered_inputs: number; never_taken: string[] };
  unchecked?: string[];
  trials?: Record<string, number>;
  counterexample?: Counterexample;
  cases?: object[];
  timing?: {
    median_ns: number;
    spread_ns?: number;
    reference_median_ns?: number;
    args?: object;
    comparison?: { job: string; commit: string; ratio: number; p_value: number; slower: boolean };
  };
  reduction?: {
    instructions_before?: number;
    instructions?: number;
    command?: string;
    finished?: boolean;
    message?: string;
  };
  info?: Record<string, unknown>;
  spent_ms?: Record<string, number>;
}

interface Job extends Scope {
  id: string;
  name: string | null;
  state: "queued" | "running" | "done" | "cancelled";
  verdict: Verdict | null;
  commit: string | null;
  baseline: boolean;
  seed: string;
  submitted_by: string | null;
  labels: Record<string, string>;
  targets: string[];
  submitted_at: string;
  results: Result[];
  artifacts: Record<string, string[]>;
}

interface Kernel {
  kind: string;
  source?: string;
  type?: string;
  inputs?: Record<string, string>;
  arrays?: Record<string, { type: string }>;
}

interface JobRequest {
  kernel: Kernel;
  reference?: Kernel;
  args?: Record<string, { type?: string }>;
  cases?: { args?: Values; expect?: Values }[];
  [field: string]: unknown;
}

interface Point extends Scope, Record<Metric, number | null> {
  job: string;
  submitted_at: string;
  commit: string | null;
  name: string | null;
  target: string;
  machine: string;
  llvm: string;
  verdict: Verdict;
  stage: string | null;
  reason: string | null;
  code_hash: string | null;
  slower: boolean;
  ratio: number | null;
  baseline_commit: string | null;
}

interface Run {
  state: string;
  branch: string;
  pull_request: number | null;
  description: string | null;
  error: string | null;
}

interface JSON {
  rawJSON(text: string): object;
}
