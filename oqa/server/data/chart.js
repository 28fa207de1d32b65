// A bar or line chart of a grouped result. Chart.js is loaded with the first one.

import { createElement, showError } from "./dom.js";

const COLORS = ["#1a9c86", "#e08a2e", "#5b7fd6", "#c2578f", "#8a9a2b", "#8d6bc9", "#d0553f", "#4aa3c7"];
let currentChart;

// With two keys and one measure, each value of the second key is a series.
function buildSeries({ columns, rows, cells, chart }) {
  const { label_columns: labelColumns, value_columns: valueColumns } = chart;
  const getLabel = (index, selected) => selected.map((column) => cells[index][column] || "(missing)").join(", ");
  const order = [...rows.keys()];
  if (chart.type === "line") order.sort((left, right) => (rows[left][0] < rows[right][0] ? -1 : 1));
  const groups = labelColumns.length === 2 && valueColumns.length === 1 && Map.groupBy(order, (index) => getLabel(index, [labelColumns[1]]));
  if (groups && groups.size <= COLORS.length && groups.size < rows.length) {
    const labels = [...new Set(order.map((index) => getLabel(index, [labelColumns[0]])))];
    const getValue = (indexes, label) => rows[indexes.find((index) => getLabel(index, [labelColumns[0]]) === label)]?.[valueColumns[0]];
    return { labels, datasets: [...groups].map(([name, indexes]) => ({ label: name, data: labels.map((label) => getValue(indexes, label)) })) };
  }
  return {
    labels: order.map((index) => getLabel(index, labelColumns)),
    datasets: valueColumns.map((column) => ({ label: columns[column].name, data: order.map((index) => rows[index][column]) })),
  };
}

async function drawChart(canvas, result) {
  await import("./chart.umd.min.js");
  if (!canvas.isConnected) return;
  const { labels, datasets } = buildSeries(result);
  datasets.forEach((dataset, index) => (dataset.backgroundColor = dataset.borderColor = COLORS[index % COLORS.length]));
  Chart.defaults.color = getComputedStyle(canvas).color;
  Chart.defaults.borderColor = "#8883";
  currentChart?.destroy();
  currentChart = new Chart(canvas, {
    type: result.chart.type,
    data: { labels, datasets },
    options: { animation: false, maintainAspectRatio: false, scales: { y: { beginAtZero: true } } },
  });
}

export function renderChart(result) {
  const canvas = createElement("canvas", { role: "img", ariaLabel: `A ${result.chart.type} chart of the table` });
  const container = createElement("div.chart", {}, canvas);
  drawChart(canvas, result).catch((error) => showError(container, error));
  return container;
}
