//! NumPy's, SciPy's and Excel's files.

use crate::support::*;

const EXPECTED: &str = "0 1: 0.25 0.75; 1 0";

#[test]
fn dense_arrays() {
    let rows = [0.25, 0.75, 1.0, 0.0];
    let whole = npy("<f8", false, "2, 2", &rows);
    check(
        chain,
        "p.npy",
        &[
            (whole.clone(), "", EXPECTED),
            (gzipped(&whole), "", EXPECTED),
            (npy("<f4", true, "2, 2", &[0.25f32, 1.0, 0.75, 0.0]), "", EXPECTED),
            // The halves that are nearest to 0.1 and 0.9 sum to 1 - 2^-13.
            (
                npy("<f2", false, "2, 2", &[0x2e66u16, 0x3b33, 0x3c00, 0]),
                "",
                "0 1: 0.09998779 0.9000122; 1 0 [rescaled]",
            ),
            (npy(">f8", false, "2, 2", &rows.map(f64::to_be_bytes)), "", EXPECTED),
            (npy("<i8", false, "2, 2", &[1i64, 3, 5, 0]), "normalize", EXPECTED),
            (npy("|b1", false, "2, 2", &[0u8, 1, 1, 0]), "", "0 1: 0 1; 1 0"),
            (npy("<i2", false, "2, 2", &[-3i16, 3, 0, 0]), "", "0 1: 0 3; 0 0 [rates]"),
            (npy("<f8", true, "2, 2", &[1.0, f64::NAN, 0.0, 1.0]), "", "!state 1 to state 0|NaN"),
            (npy("<f8", false, "4,", &rows), "", "!not a square"),
            (npy("<c16", false, "1, 1", &rows), "", "!c16"),
            (npy("|O", false, "2, 2", &rows), "", "!astype"),
            (npy("<f8", false, "100000, 100000", &rows), "", "!cut short"),
            (npy("<f8", false, "9000000000000, 9000000000000", &rows), "", "!promises"),
            (whole[..whole.len() - 1].to_vec(), "", "!cut short"),
            (whole[..20].to_vec(), "", "!damaged"),
            (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "", "!header"),
            (b"0.5,0.5\n".to_vec(), "", "!not a NumPy array"),
        ],
    );
}

fn sparse(
    layout: &[u8],
    members: &[(&str, &[i32])],
    data: (&str, &[f64]),
    compressed: bool,
) -> Vec<u8> {
    let mut all = vec![
        ("format.npy", npy("|S3", false, "", layout)),
        ("shape.npy", npy("<i8", false, "2,", &[2i64, 2])),
        ("data.npy", npy("<f8", false, data.0, data.1)),
    ];
    all.extend(members.iter().map(|(name, indices)| {
        (*name, npy("<i4", false, &format!("{},", indices.len()), indices))
    }));
    zipped(&all, compressed)
}

#[test]
fn sparse_archives() {
    let data = ("3,", &[0.75, 0.25, 1.0][..]);
    let rows = |starts: &[i32], columns: &[i32], compressed| {
        sparse(b"csr", &[("indptr.npy", starts), ("indices.npy", columns)], data, compressed)
    };
    let blocks = |starts: &[i32], columns: &[i32], data| {
        sparse(b"bsr", &[("indptr.npy", starts), ("indices.npy", columns)], data, false)
    };
    let good = rows(&[0, 2, 3], &[1, 0, 0], false);
    let mut flipped = good.clone();
    let at = flipped.windows(8).position(|bytes| bytes == 0.75f64.to_le_bytes()).unwrap();
    flipped[at] ^= 1;
    check(
        chain,
        "p.npz",
        &[
            (good.clone(), "", EXPECTED),
            (rows(&[0, 2, 3], &[1, 0, 0], true), "", EXPECTED),
            (
                sparse(
                    b"csc",
                    &[("indptr.npy", &[0, 2, 3]), ("indices.npy", &[0, 1, 0])],
                    ("3,", &[0.25, 1.0, 0.75]),
                    true,
                ),
                "",
                EXPECTED,
            ),
            (
                sparse(b"coo", &[("row.npy", &[0, 0, 1]), ("col.npy", &[1, 0, 0])], data, false),
                "",
                EXPECTED,
            ),
            (
                sparse(
                    b"dia",
                    &[("offsets.npy", &[0, 1, -1])],
                    ("3, 2", &[0.25, 0.0, 9.0, 0.75, 1.0, 9.0]),
                    false,
                ),
                "",
                EXPECTED,
            ),
            (
                zipped(&[("P.npy", npy("<f8", false, "2, 2", &[0.25, 0.75, 1.0, 0.0]))], true),
                "",
                EXPECTED,
            ),
            (blocks(&[0, 2], &[1, 0], ("2, 2, 1", &[0.75, 0.0, 0.25, 1.0])), "", EXPECTED),
            (blocks(&[0, 1, 2], &[0, 0], ("2, 1, 2", &[0.25, 0.75, 1.0, 0.0])), "", EXPECTED),
            (blocks(&[0, 1], &[1], ("1, 2, 2", &[0.25, 0.75, 1.0, 0.0])), "", "!do not describe"),
            (
                blocks(&[0, 2], &[0, 0], ("1, 2, 2", &[0.25, 0.75, 1.0, 0.0])),
                "",
                "!do not describe",
            ),
            (
                zipped(&[("P.npy", Vec::new()), ("names.npy", Vec::new())], false),
                "",
                "!2 arrays|alone",
            ),
            (sparse(b"lil", &[], data, false), "", "!tocsr"),
            (
                sparse(b"coo", &[("row.npy", &[0, 0, 2]), ("col.npy", &[1, 0, 0])], data, false),
                "",
                "!do not describe",
            ),
            (rows(&[0, 2, 4], &[1, 0, 0], false), "", "!do not describe"),
            (rows(&[0, 4, 3], &[1, 0, 0], false), "", "!overlap"),
            (rows(&[0, 2, 3], &[1, 0, -1], false), "", "!no state"),
            (flipped, "", "!checksum"),
            (good[..good.len() / 2].to_vec(), "", "!not a whole"),
        ],
    );
}

/// A workbook from sheets whose cells stand between commas, from the cell B2 on.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let cell = |row: usize, column: usize, text: &str| {
        let place = format!("{}{}", char::from(b'B' + column as u8), row + 2);
        match text.parse::<f64>() {
            _ if text.is_empty() => String::new(),
            Ok(_) => format!(r#"<c r="{place}"><v>{text}</v></c>"#),
            Err(_) if text.starts_with('=') => {
                format!(r#"<c r="{place}"><f>{}</f><v/></c>"#, &text[1..])
            }
            Err(_) if text.starts_with('#') => format!(r#"<c r="{place}" t="e"><v>{text}</v></c>"#),
            Err(_) => format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        }
    };
    let row = |(row, line): (usize, &str)| {
        let cells: String =
            line.split(',').enumerate().map(|(column, text)| cell(row, column, text)).collect();
        format!(r#"<row r="{}">{cells}</row>"#, row + 2)
    };
    const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{OFFICE}/{kind}" Target="{target}"/>"#)
    };
    let listed: String = sheets
        .iter()
        .map(|(name, _)| format!(r#"<sheet name="{name}" sheetId="1" r:id="{name}"/>"#))
        .collect();
    let links: String = sheets
        .iter()
        .map(|(name, _)| link(name, "worksheet", &format!("worksheets/{name}.xml")))
        .collect();
    let mut members = vec![
        (
            "_rels/.rels".to_owned(),
            format!(
                "<Relationships>{}</Relationships>",
                link("book", "officeDocument", "xl/workbook.xml")
            ),
        ),
        (
            "xl/workbook.xml".to_owned(),
            format!(r#"<workbook xmlns:r="{OFFICE}"><sheets>{listed}</sheets></workbook>"#),
        ),
        (
            "xl/_rels/workbook.xml.rels".to_owned(),
            format!("<Relationships>{links}</Relationships>"),
        ),
    ];
    for (name, text) in sheets {
        let rows: String = text.lines().enumerate().map(row).collect();
        members.push((
            format!("xl/worksheets/{name}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    zipped(
        &members
            .iter()
            .map(|(name, text)| (name.as_str(), text.clone().into_bytes()))
            .collect::<Vec<_>>(),
        true,
    )
}

#[test]
fn workbooks() {
    let (table, expected) = ("Title\n\n,a,b\na,0.25,0.75\nb,1", "a b: 0.25 0.75; 1 0");
    let two = workbook(&[("old", "1,0\n0,1"), ("new", table)]);
    check(
        chain,
        "p.xlsx",
        &[
            (workbook(&[("data", table)]), "", expected),
            (workbook(&[("notes", "Read me"), ("empty", ""), ("data", table)]), "", expected),
            (workbook(&[("data", "0.25,0.75\n1")]), "", EXPECTED),
            (workbook(&[("data", "from,to,p\na,a,0.25\na,b,0.75\nb,a,1")]), "", expected),
            (two.clone(), "", "!\"old\", \"new\"|--sheet"),
            (two.clone(), "sheet=New", expected),
            (two.clone(), "sheet=none", "!no sheet"),
            (workbook(&[("data", ",a,b\na,1,0\nb,#DIV/0!,1")]), "", "!p.xlsx:4:|#DIV/0!"),
            (
                workbook(&[("data", ",a,b\na,0.25,=1-C3\nb,1")]),
                "normalize",
                "!p.xlsx:3:|to calculate",
            ),
            (two[..100].to_vec(), "", "!workbook"),
        ],
    );
}

#[test]
fn other_binary_formats_are_named() {
    let cases = [(&b"\xfd7zXZ\0\0"[..], "", "!only gzip"), (b"PAR1\x15\x04", "", "!Parquet")];
    check(chain, "p.csv", &cases);
}
