// A stem is what the names of a file, its header and its test have in common. `cart_item.c`, `test_cart_item.py` and
// `CartItemTest.java` all have "cartitem". A name that starts with a dot has none.
import { fileNameOf } from '../../model/components/paths.ts'
import { sql } from '../../storage/warehouse/sql.ts'

/** All of a name that is not its stem. JavaScript and RE2 read this alike. */
const affixes = /^(?:tests?[_-]|t\d+-)|(?:[_-](?:test|spec)s?|Tests?|Spec)?\.[\s\S]*|[_-]/g

export const stemOf = (path: string) => fileNameOf(path).replace(affixes, '').toLowerCase()

/** The same, on a row of paths. */
export const stemOfPath = sql`lowerUTF8(replaceRegexpAll(splitByChar('/', path)[-1], ${affixes.source}, ''))`
