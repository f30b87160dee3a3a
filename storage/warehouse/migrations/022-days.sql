-- How many of the landings had a commit or a push of each day. ClickHouse sums a column whose name ends in Map by its key.
ALTER TABLE model_landings
  ADD COLUMN IF NOT EXISTS `dayMap.day` Array(UInt16),
  ADD COLUMN IF NOT EXISTS `dayMap.landings` Array(UInt64);
