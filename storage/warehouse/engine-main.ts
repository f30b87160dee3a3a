// The embedded engine's process: runs `clickhouse local`, from chdb's library, with this program's arguments.
import { libchdbPath } from 'chdb/libchdb'
import { DataType, load, open } from 'ffi-rs'

open({ library: 'chdb', path: libchdbPath() })
const argv = ['clickhouse', ...process.argv.slice(2)]
load({
  library: 'chdb',
  funcName: 'chdb_query_cmdline',
  retType: DataType.Void,
  paramsType: [DataType.I32, DataType.StringArray],
  paramsValue: [argv.length, argv],
})
