//! A number that changes in steps.

/// A value over simulated time, in seconds. It is 0 until it is first set, and keeps its last value.
#[derive(Clone, Default)]
pub struct Series(Vec<(f64, f64)>);

impl Series {
    /// How many of these spans hold each moment. A span with no end goes on for ever.
    pub fn counting(spans: impl Iterator<Item = (f64, Option<f64>)>) -> Self {
        let edges = |(start, end): (f64, Option<f64>)| {
            [(start, 1.0)].into_iter().chain(end.map(|end| (end.max(start), -1.0)))
        };
        let mut edges: Vec<_> = spans.flat_map(edges).collect();
        edges.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut series = Self::default();
        edges.into_iter().for_each(|(time, change)| series.set(time, series.last() + change));
        series
    }

    /// Times must not go back.
    pub fn set(&mut self, time: f64, value: f64) {
        self.0.pop_if(|(last, _)| *last == time);
        if value != self.last() {
            self.0.push((time, value));
        }
    }

    /// The value at the end.
    pub fn last(&self) -> f64 {
        self.0.last().map_or(0.0, |(_, value)| *value)
    }

    /// The greatest value.
    pub fn peak(&self) -> f64 {
        self.0.iter().map(|(_, value)| *value).fold(0.0, f64::max)
    }

    /// The mean from 0 to `end`. If that is no time at all, the value then.
    pub fn mean(&self, end: f64) -> f64 {
        self.means(end, 1)[0]
    }

    /// The same for each of so many equal parts of that time.
    pub fn means(&self, end: f64, parts: usize) -> Vec<f64> {
        let (mut steps, mut value) = (self.0.iter().peekable(), 0.0);
        let edge = |part: usize| end * part as f64 / parts as f64;
        let mean = |part| {
            let (from, to) = (edge(part), edge(part + 1));
            let (mut sum, mut since) = (0.0, from);
            while let Some(&(time, next)) = steps.next_if(|(time, _)| *time <= to) {
                sum += value * (time - since);
                (since, value) = (time, next);
            }
            if to > from { (sum + value * (to - since)) / (to - from) } else { value }
        };
        (0..parts).map(mean).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_weigh_each_value_by_its_time() {
        let series =
            Series::counting([(0.0, Some(30.0)), (10.0, None), (5.0, Some(5.0))].into_iter());
        assert_eq!(series.means(60.0, 3), [1.5, 1.5, 1.0]);
        assert_eq!((series.mean(0.0), series.peak(), series.last()), (1.0, 2.0, 1.0));
    }
}
