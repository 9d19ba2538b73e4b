//! NumPy arrays of whole numbers: one sequence, or one a row.

use foldhash::HashMap;

use super::FitOptions;
use super::tally::Tally;
use crate::numpy::Array;
use crate::source::Store;
use crate::text::NameTable;
use crate::{Error, Result};

/// Numbers below this find their value by index.
const DIRECT: usize = 1 << 16;

/// The value in the tally of each number met so far.
struct Values {
    direct: Vec<Option<u32>>,
    others: HashMap<i64, u32>,
}

impl Values {
    #[inline]
    fn get(&mut self, number: i64, names: &mut NameTable) -> Result<u32> {
        let direct = usize::try_from(number).ok().and_then(|index| self.direct.get_mut(index));
        if let Some(value) =
            direct.as_ref().map_or_else(|| self.others.get(&number).copied(), |slot| **slot)
        {
            return Ok(value);
        }
        if number == i64::MAX {
            return Err(Error::invalid(
                "the array holds a value that is not a whole number, so it is no sequence of states",
            ));
        }
        let value = names.intern(itoa::Buffer::new().format(number))?;
        match direct {
            Some(slot) => *slot = Some(value),
            None => drop(self.others.insert(number, value)),
        }
        Ok(value)
    }
}

pub(super) fn read(
    store: &Store,
    options: &FitOptions,
    names: &mut NameTable,
    tally: &mut Tally,
) -> Result<()> {
    if options.column.is_some() || options.by.is_some() || options.order_by.is_some() {
        return Err(Error::unsupported(
            "an array has no columns for --column, --by or --order-by to name",
        ));
    }
    let array = Array::in_store(store, 0, store.size(), None)?;
    let (rows, length) = match array.shape[..] {
        [length] | [length, 1] => (1, length as usize),
        [rows, length] => (rows as usize, length as usize),
        _ => {
            return Err(Error::invalid(format!(
                "sequences take one or two dimensions, and the array's shape is {:?}",
                array.shape
            )));
        }
    };
    let mut values = Values { direct: vec![None; DIRECT], others: HashMap::default() };
    let mut left = length;
    let mut push = |number: i64| {
        let value = values.get(number, names)?;
        tally.push(0, value)?;
        left -= 1;
        if left == 0 {
            left = length;
            tally.close_all()?;
        }
        Ok(())
    };
    if array.by_columns && rows > 1 {
        return array.read_by_rows()?.into_iter().try_for_each(push);
    }
    array.for_each_piece(|piece| piece.iter().try_for_each(|&number| push(number)))
}
