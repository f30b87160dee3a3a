INSERT INTO custom_rows
SELECT app, id, dimensions['repo'], event_type, fromUnixTimestamp64Milli(timestamp, 'UTC'),
       dimensions, measures, fromUnixTimestamp64Micro(received, 'UTC')
FROM events;
