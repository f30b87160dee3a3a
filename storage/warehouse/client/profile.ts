// A server's version, and the profile of revtap's user there. The profile may have other defaults, and forbid changes.
import type { ClickHouseClient, ClickHouseSettings } from '@clickhouse/client'

const oldestVersion = [25, 8]

export class OldServer extends Error {
  constructor(version: string) {
    super(`ClickHouse ${version} is too old: revtap needs ${oldestVersion.join('.')} or later`)
  }
}

/** Every request sets these, since with other values a statement means something else, or gives a part for the whole. */
const meaning: ClickHouseSettings = {
  enable_analyzer: 1,
  join_use_nulls: 0,
  prefer_column_name_to_alias: 0,
  aggregate_functions_null_for_empty: 0,
  empty_result_for_aggregation_by_empty_set: 0,
  final: 0,
  limit: '0',
  offset: '0',
  ...Object.fromEntries(
    ['read', 'result', 'timeout', 'group_by', 'sort', 'join', 'set', 'distinct'].map((what) => [
      `${what}_overflow_mode`,
      'throw',
    ]),
  ),
  use_query_cache: 0,
  // Behind a balancer, a read must see what another replica has just acknowledged.
  select_sequential_consistency: '1',
  async_insert: 0,
  // Replicated tables would drop an insert that equals an earlier one, and two landings are counted by equal rows.
  insert_deduplicate: 0,
  http_write_exception_in_output_format: 0,
  session_timezone: 'UTC',
  date_time_output_format: 'iso',
  output_format_json_quote_64bit_integers: 0,
  output_format_json_escape_forward_slashes: 0,
}

/** Most statements are small. Compiling one, or starting threads to parse its input, takes longer than running it. */
const quickStart: ClickHouseSettings = {
  compile_expressions: 0,
  compile_aggregate_expressions: 0,
  compile_sort_description: 0,
  compile_regular_expressions: 0,
  input_format_parallel_parsing: 0,
}

/** The settings that only limit or tune a query. Where the profile does not allow revtap's value, its own stands. */
const tuning =
  /^(max_|compile_|query_plan_|prefer_external_|use_query_condition|(in|out)put_format_parallel|http_response_buffer|cancel_http)/

interface Setting {
  value: string
  min: string | null
  max: string | null
  isFixed: number
}

export class Profile {
  private constructor(private readonly known: Map<string, Setting>) {}

  /** Throws `OldServer` for a server on which some questions would fail. */
  static async read(client: ClickHouseClient): Promise<Profile> {
    // As one row, which no limit on rows can cut.
    const answer = await client.query({
      query: 'SELECT version(), groupArray([name, value, min, max, toString(readonly)]) FROM system.settings',
      format: 'JSONCompact',
    })
    const [version, rows] = (await answer.json<[string, string[][]]>()).data[0]!
    const [year, month] = version.split('.').map(Number)
    if ((year! - oldestVersion[0]! || month! - oldestVersion[1]!) < 0) throw new OldServer(version)
    return new Profile(
      new Map(
        rows.map(([name, value, min = null, max = null, fixed]) => [
          name!,
          { value: value!, min, max, isFixed: Number(fixed) },
        ]),
      ),
    )
  }

  /** The settings to send for those that are wanted. */
  fit(wanted: ClickHouseSettings = {}): ClickHouseSettings {
    // Later versions go by this in place of `insert_deduplicate`.
    const fitted: ClickHouseSettings = this.known.has('deduplicate_insert')
      ? { deduplicate_insert: 'disable' }
      : {}
    for (const [name, value] of Object.entries({ ...meaning, ...quickStart, ...wanted })) {
      const setting = this.known.get(name)
      // A user who may only read cannot change even the level of that.
      if (name === 'readonly' && this.isOn(name)) continue
      if (!tuning.test(name)) fitted[name] = value
      else if (setting && !setting.isFixed) fitted[name] = String(within(Number(value), setting))
    }
    return fitted
  }

  isOn(name: string): boolean {
    return (this.known.get(name)?.value ?? '0') !== '0'
  }

  /** The most that a query gets of what `name` limits, where it asks for `wanted`. */
  limit(name: string, wanted: number): number {
    const setting = this.known.get(name)!
    return setting.isFixed ? Number(setting.value) || Infinity : within(wanted, setting)
  }
}

const within = (value: number, { min, max }: Setting) =>
  Math.min(Math.max(value, Number(min ?? 0)), Number(max ?? Infinity))
