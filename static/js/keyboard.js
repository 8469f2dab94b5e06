// The keyboard and the focus, on every page of the console.
