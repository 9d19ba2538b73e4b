//! The largest of many values.

/// The indices of the `count` largest values, largest first, and ties in their own order.
///
/// ```
/// assert_eq!(chain_core::largest(&[0.1, 0.3, 0.2, 0.3, 0.1], 3), [1, 3, 2]);
/// ```
pub fn largest(values: &[f64], count: usize) -> Vec<usize> {
    let falling = |a: &usize, b: &usize| values[*b].total_cmp(&values[*a]).then(a.cmp(b));
    // Candidates are thinned out as they come, so that the memory follows `count`.
    let (mut kept, mut beaten) = (Vec::new(), None);
    for index in 0..values.len() {
        if beaten.is_none_or(|beaten| falling(&index, &beaten).is_lt()) {
            kept.push(index);
            if kept.len() / 2 > count {
                beaten = Some(*kept.select_nth_unstable_by(count, falling).1);
                kept.truncate(count);
            }
        }
    }
    kept.sort_unstable_by(falling);
    kept.truncate(count);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_the_start_of_a_stable_sort() {
        let values: Vec<_> = (0..200).map(|index| f64::from(index * index % 37)).collect();
        let mut sorted: Vec<_> = (0..200).collect();
        sorted.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        for count in [0, 1, 7, 99, 200, usize::MAX] {
            assert_eq!(largest(&values, count), sorted[..count.min(200)]);
        }
    }
}
