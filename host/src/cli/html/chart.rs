//! Line charts over simulated time, as SVG. They hold no names: the page draws the legends.

use anyhow::Result;
use plotters::prelude::*;
use serde::Serialize;

use crate::simulator::history::Series;

const SIZE: (u32, u32) = (580, 210);
/// Each point is the mean of its part of the run, so a chart's size does not grow with the run's.
const POINTS: usize = 260;
const UNITS: [(f64, &str); 4] = [(86_400.0, "d"), (3600.0, "h"), (60.0, "m"), (1.0, "s")];

/// Told apart with any of the common kinds of colour blindness.
pub const PALETTE: [Colour; 7] = [
    Colour(0, 114, 178),
    Colour(230, 159, 0),
    Colour(0, 158, 115),
    Colour(204, 121, 167),
    Colour(86, 180, 233),
    Colour(117, 84, 163),
    Colour(140, 109, 49),
];
pub const ALARM: Colour = Colour(213, 62, 0);

/// Red, green and blue.
#[derive(Clone, Copy, Serialize)]
pub struct Colour(u8, u8, u8);

pub struct Line<'a, 's> {
    pub name: &'a str,
    pub colour: Colour,
    pub series: &'s Series,
    /// What each value is multiplied by.
    pub scale: f64,
}

/// The same for the charts of runs that are compared.
#[derive(Clone, Copy)]
pub struct Axes {
    /// In seconds. With 0 there is nothing to draw, and the legend says it all.
    pub end: f64,
    pub top: f64,
    pub unit: &'static str,
}

#[derive(Serialize)]
pub struct Chart<'a> {
    svg: Option<String>,
    /// Each line's name, colour and last value.
    legend: Vec<(&'a str, Colour, String)>,
}

pub fn draw<'a>(lines: &[Line<'a, '_>], axes: Axes) -> Result<Chart<'a>> {
    let legend = lines.iter().map(|line| {
        (line.name, line.colour, format!("{:.0}{}", line.series.last() * line.scale, axes.unit))
    });
    let svg = (axes.end > 0.0).then(|| svg(lines, axes)).transpose()?;
    Ok(Chart { svg, legend: legend.collect() })
}

fn svg(lines: &[Line], Axes { end, top, unit }: Axes) -> Result<String> {
    let (seconds, suffix) =
        UNITS.into_iter().find(|(seconds, _)| end >= 3.0 * seconds).unwrap_or(UNITS[3]);
    // The margin shows the state that the last event left.
    let end = end * 1.02;
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = (ChartBuilder::on(&area).margin(8).margin_right(16))
            .x_label_area_size(20)
            .y_label_area_size(44)
            .build_cartesian_2d(0.0..end / seconds, 0.0..top.max(5.0) * 1.01)?;
        (chart.configure_mesh().x_labels(9).y_labels(6).max_light_lines(0))
            .bold_line_style(RGBColor(232, 234, 238))
            .axis_style(RGBColor(170, 176, 186))
            .label_style(("sans-serif", 14).into_font().color(&RGBColor(90, 98, 112)))
            .x_label_formatter(&|time| format!("{}{suffix}", (time * 1e3).round() / 1e3))
            .y_label_formatter(&|value| format!("{value:.0}{unit}"))
            .draw()?;
        for Line { colour: Colour(red, green, blue), series, scale, .. } in lines.iter().rev() {
            let step = end / seconds / POINTS as f64;
            let points = series.means(end, POINTS).into_iter().enumerate();
            let points = points.map(|(at, value)| ((at as f64 + 0.5) * step, value * scale));
            chart.draw_series(LineSeries::new(
                points,
                RGBColor(*red, *green, *blue).stroke_width(2),
            ))?;
        }
        area.present()?;
    }
    Ok(svg)
}
