//! Pairs rows with columns for the largest total, by the Hungarian method.

use ndarray::ArrayView2;

/// Returns the row of each column. Only the longer side has entries left without a partner.
pub(super) fn assign(gains: ArrayView2<'_, i64>) -> Vec<Option<usize>> {
    let (rows, columns) = gains.dim();
    if rows > columns {
        let mut owners = vec![None; columns];
        for (row, column) in assign(gains.t()).into_iter().enumerate() {
            column.into_iter().for_each(|column| owners[column] = Some(row));
        }
        return owners;
    }
    // Prices keep every reduced cost at 0 or more. Each row enters through one spare column, and
    // the cheapest chain of displacements that ends in a free column makes room for it.
    let spare = columns;
    let (mut row_prices, mut prices) = (vec![0; rows], vec![0; columns + 1]);
    let mut owners = vec![None; columns + 1];
    for entering in 0..rows {
        owners[spare] = Some(entering);
        let (mut costs, mut via) = (vec![i64::MAX; columns], vec![spare; columns]);
        let (mut is_reached, mut at) = (vec![false; columns + 1], spare);
        while let Some(row) = owners[at] {
            is_reached[at] = true;
            let (mut least, mut nearest) = (i64::MAX, spare);
            for column in (0..columns).filter(|&column| !is_reached[column]) {
                let cost = -gains[[row, column]] - row_prices[row] - prices[column];
                if cost < costs[column] {
                    (costs[column], via[column]) = (cost, at);
                }
                if costs[column] < least {
                    (least, nearest) = (costs[column], column);
                }
            }
            for (column, owner) in owners.iter().enumerate() {
                match owner.filter(|_| is_reached[column]) {
                    Some(row) => {
                        row_prices[row] += least;
                        prices[column] -= least;
                    }
                    None => costs[column] -= least,
                }
            }
            at = nearest;
        }
        while at != spare {
            owners[at] = owners[via[at]];
            at = via[at];
        }
    }
    owners.truncate(columns);
    owners
}
