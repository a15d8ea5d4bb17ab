// The page in real browsers. Its tests are one process, so that they share the recordings and the browsers.
import "./page/evidence.js";
import "./page/habits.js";
import "./page/views.js";
import "./page/what_if.js";
