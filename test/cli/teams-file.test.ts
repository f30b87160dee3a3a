import { expect, test } from 'vitest'
import { parseTeams } from '../../cli/teams-file.ts'

const parse = (text, encoding) => parseTeams(Buffer.from(text, encoding), 'teams.csv')
const members = [
  { team: 'Front', name: 'Zoë One', email: 'one@example.com' },
  { team: 'Back, Core', name: 'Person Two', email: 'two@example.com' },
]

test.each([
  ['name,email,team\nZoë One,one@example.com,Front\nPerson Two,two@example.com,"Back, Core"'],
  [
    '\ufeffsep=;\r\nStaff list\r\n;;\r\nTEAM;E-Mail Address;Full name;Desk\r\nFront;one@example.com;Zoë One;4\r\n\r\nBack, Core; two@example.com ;Person Two;\r\n;x@example.com;No Team;\r\n',
  ],
  [
    '\ufeffTeam\tMember\rFront\tZoë One <one@example.com>\rBack, Core\tPerson Two <two@example.com>\r',
    'utf16le',
  ],
  ['Zoë One <one@example.com>;Front\nPerson Two <two@example.com>;Back, Core\n'],
])('a file of teams is read however it was saved: %#', (text, encoding) => {
  expect(parse(text, encoding)).toEqual(members)
})

test.each([
  ['One Person,Front\n', 'line 1: it is not an email and a team'],
  ['name,team\n,Front\n', 'line 2: it has no name and no email'],
  ['name,team\nZoë,Front\n', 'line 2: it is not UTF-8', 'latin1'],
  ['name,team\n', 'lists nobody'],
])('a file that could be misread is refused with the cause: %#', (text, cause, encoding) => {
  expect(() => parse(text, encoding)).toThrow(cause)
})
