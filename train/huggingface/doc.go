// Package huggingface exchanges GPT-2 models with Hugging Face's transformers.
//
// [Export] writes a folder that transformers loads as GPT-2, with its tokenizer.
// [ReadConfig] and [OpenWeights] read such a folder, whoever wrote it. A setting
// that would make our GPT compute something else is refused by name.
package huggingface
