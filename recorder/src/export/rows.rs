//! What every format is written from.

use std::io;

use crate::calls::Call;

pub type Rows<'a> = &'a mut dyn Iterator<Item = io::Result<Call>>;
