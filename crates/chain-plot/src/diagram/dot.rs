//! A diagram in Graphviz's DOT language.

use super::Diagram;
use crate::palette::{CLOSED_FILL, CLOSED_FRAME, GREY, hex};

pub(super) fn document(diagram: &Diagram) -> String {
    let mut lines = vec![
        "digraph chain {".to_owned(),
        format!("  graph [label={}, labelloc=t, fontname=Helvetica];", quoted(&diagram.title)),
        "  node [fontname=Helvetica, style=filled, fillcolor=white];".to_owned(),
        "  edge [fontname=Helvetica, fontsize=11];".to_owned(),
    ];
    for (index, group) in diagram.groups.iter().enumerate() {
        let style = match group.closed {
            true => format!(
                r#"style="rounded,filled", color="{}", fillcolor="{}""#,
                hex(CLOSED_FRAME),
                hex(CLOSED_FILL)
            ),
            false => format!(r#"style="rounded,dashed", color="{}""#, hex(GREY)),
        };
        lines.push(format!("  subgraph cluster_{index} {{"));
        lines.push(format!("    graph [label={}, {style}];", quoted(&group.caption)));
        let node = |node: usize| format!("    n{node} [label={}];", quoted(&diagram.nodes[node]));
        lines.extend(group.nodes.clone().map(node));
        lines.push("  }".to_owned());
    }
    for arrow in &diagram.arrows {
        lines.push(format!("  n{} -> n{} [label={}];", arrow.from, arrow.to, quoted(&arrow.label)));
    }
    lines.join("\n") + "\n}\n"
}

/// In a label, Graphviz reads escapes such as `\N` and entities such as `&lt;`.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;"))
}
