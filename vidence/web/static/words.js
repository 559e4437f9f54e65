// The page's own words, in English and Chinese.

const WORDS = {
  other: ["中文", "English"],
  search: ["Search what is said or shown", "搜索语音和画面文字"],
  searchHere: ["Search this video", "在本视频中搜索"],
  library: ["Library", "视频库"],
  totals: ["Videos: {0} · {1} on disk", "{0} 个视频 · 占用 {1}"],
  addHint: ["Paste a link, or the path of a file or folder", "粘贴链接，或文件、文件夹的路径"],
  add: ["Add", "添加"],
  empty: ["Nothing here yet. Add a video above, and its words are searchable in seconds.", "还没有视频。在上方添加一个，几秒后即可搜索。"],
  more: ["Show more", "显示更多"],
  remove: ["Remove", "移除"],
  confirm: ["Remove “{0}” and all its evidence? Your own file is not touched.", "移除“{0}”及其全部证据？你的原始文件不受影响。"],
  cancel: ["Cancel", "取消"],
  strong: ["Good match at the top", "首条结果匹配度高"],
  weak: ["These may not be what you asked for", "以下结果可能不是你要找的"],
  none: ["Nothing found", "没有找到"],
  searched: ["videos searched: {0}", "已搜索 {0} 个视频"],
  missing: ["not searched: {0}", "未搜索：{0}"],
  lack: ["{0} in {1}", "{1} 个视频的{0}"],
  noPictures: ["Words cannot find a picture that has no text.", "没有文字的画面无法用文字搜到。"],
  transcript: ["Transcript", "文字稿"],
  outline: ["Outline", "大纲"],
  hits: ["Hits", "命中"],
  slides: ["Slides", "幻灯片"],
  timeline: ["Position in the video", "播放位置"],
  noSpeech: ["No speech is stored for this video.", "这个视频还没有文字稿。"],
  openAt: ["Open on its site at {0}", "到原网站从 {0} 播放"],
  unplayable: ["This browser cannot play the file, so stored frames are shown.", "浏览器无法播放此文件，改为显示已保存的画面。"],
  noFile: ["There is no file to play.", "没有可播放的文件。"],
  offline: ["Vidence has stopped. Run `vidence ui` again.", "Vidence 已停止，请重新运行 `vidence ui`。"],
  // Kinds of evidence
  caption: ["said", "说"], asr: ["said", "说"], ocr: ["shown", "画面"], comment: ["viewer", "观众"],
  chapter: ["chapter", "章节"], metadata: ["about", "简介"],
  // Origins
  uploader: ["uploader", "上传者"], file: ["from a file", "来自文件"], viewer: ["a viewer", "观众所写"],
  local_model: ["machine-read", "机器识别"], external_model: ["machine-read", "机器识别"],
  platform_asr: ["automatic captions", "自动字幕"], machine_translation: ["machine translation", "机器翻译"],
  // Capabilities and stages
  captions: ["captions", "字幕"], speech: ["speech", "语音"], screen_text: ["screen text", "画面文字"],
  screen: ["screen", "画面"], frames: ["frames", "画面"], comments: ["comments", "评论"],
  embeddings: ["meaning", "语义"], waiting: ["waiting its turn", "等待中"], recording: ["recording", "录制中"],
  // States
  queued: ["queued", "排队中"], running: ["running", "进行中"], completed: ["done", "已完成"], failed: ["failed", "失败"],
  cancelled: ["cancelled", "已取消"], partial: ["partial", "不完整"], pending: ["pending", "待处理"],
  blocked: ["blocked", "被拦截"], auth_required: ["needs login", "需要登录"], error: ["error", "出错"],
  unsupported: ["unsupported", "不支持"],
};

export const inChinese = (localStorage.getItem("language") ?? navigator.language).startsWith("zh");

export function say(name, ...values) {
  return (WORDS[name]?.[Number(inChinese)] ?? name).replace(/\{(\d)\}/g, (_, place) => values[place]);
}

export function switchLanguage() {
  localStorage.setItem("language", inChinese ? "en" : "zh");
  location.reload();
}
